"""Build each peer as its own documentation advises."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"

from functools import partial

import numpy as np
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

from bench.common import WORK, built, checkpoint
from edgebert_runtime.engines.openvino_engine import import_openvino

ONNX_DYNAMIC = "ONNX Runtime, quantize_dynamic"
ONNX_OPTIMIZED = "ONNX Runtime, optimizer and quantize_dynamic"
NNCF = "OpenVINO, NNCF int8"
CTRANSLATE = "CTranslate2, int8"
N_BITS = "ONNX Runtime, MatMulNBits"
LLAMA = {"llama.cpp, Q8_0": "Q8_0", "llama.cpp, Q4_0": "Q4_0"}
_CLASSES = {
    "albert-sst2": transformers.AutoModelForSequenceClassification,
    "sst2": transformers.AutoModelForSequenceClassification,
    "ner": transformers.AutoModelForTokenClassification,
    "albert": transformers.AutoModel,
    "student": transformers.AutoModelForSequenceClassification,
    "minilm": transformers.AutoModel,
    "granite": transformers.AutoModel,
}


def padded(encodings, names):
    columns = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
    longest = max(map(len, encodings))
    for encoding in encodings:
        encoding.pad(longest)
    return {name: np.array([getattr(e, columns[name]) for e in encodings]) for name in names}


class Peers:
    def __init__(self, key):
        torch.set_num_threads(1)
        self.key, self.source, self.folder = key, checkpoint(key), WORK / key
        self.model = _CLASSES[key].from_pretrained(self.source, dtype=torch.float32).eval()
        # The Rust tokenizer itself: transformers' wrapper would only slow the peers down.
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.source).backend_tokenizer
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256 if key == "minilm" else 512)
        self.inputs = ["input_ids", "attention_mask"]
        if self.model.config.model_type not in ("distilbert", "modernbert"):
            self.inputs.append("token_type_ids")

    def int8_files(self, calibration_texts):
        """Each peer's name, and the file or folder that it runs."""
        files = {
            ONNX_DYNAMIC: self.onnx_dynamic(),
            ONNX_OPTIMIZED: self.onnx_optimized(),
            NNCF: built(self.folder / "nncf", lambda at: self._nncf(at, calibration_texts)),
        }
        if self.model.config.model_type not in ("albert", "modernbert"):  # which it cannot convert
            files[CTRANSLATE] = built(self.folder / "ctranslate2", self._convert_for_ctranslate)
        return files

    def block_files(self):
        """The peers that quantize weights in blocks of 32."""
        from bench import peer_llama

        files = {N_BITS: built(self.folder / "n-bits.onnx", self._n_bits)}
        if self.model.config.model_type in ("bert", "distilbert"):
            for name, kind in LLAMA.items():
                write = partial(peer_llama.write, self.model, kind)
                files[name] = built(self.folder / f"{kind}.gguf", write)
        return files

    def feed(self, text):
        return padded([self.tokenizer.encode(text)], self.inputs)

    def transformers(self, text):
        with torch.inference_mode():
            feed = {name: torch.from_numpy(row) for name, row in self.feed(text).items()}
            return self.model(**feed)[0][0].numpy()

    def onnx_float(self):
        return built(self.folder / "float.onnx", self._export)

    def onnx_dynamic(self):
        return built(self.folder / "dynamic.onnx", lambda at: _quantize(self.onnx_float(), at))

    def onnx_optimized(self):
        return built(self.folder / "optimized-dynamic.onnx", self._optimize_and_quantize)

    def _export(self, path):
        model = _CLASSES[self.key].from_pretrained(
            self.source, attn_implementation="eager", dtype=torch.float32
        )
        example = self.feed("An example with a few words in it.")
        torch.onnx.export(
            _Exported(model).eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=self.inputs,
            output_names=["logits"],
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in self.inputs},
            opset_version=17,
            dynamo=False,
        )

    def _optimize_and_quantize(self, path):
        config = self.model.config
        optimized = optimize_model(
            str(self.onnx_float()), "bert", config.num_attention_heads, config.hidden_size
        )
        fused = {
            op: count for op, count in optimized.get_fused_operator_statistics().items() if count
        }
        (self.folder / "fused.txt").write_text(str(fused))
        optimized.save_model_to_file(str(path.with_name("optimized.onnx")))
        _quantize(path.with_name("optimized.onnx"), path)

    def _n_bits(self, path):
        """Four bits, the word table too. Accuracy level 4 multiplies in int8, for speed."""
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(
            str(self.onnx_float()),
            block_size=32,
            is_symmetric=True,
            accuracy_level=4,
            op_types_to_quantize=("MatMul", "Gather"),
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))

    def _nncf(self, folder, texts):
        ov = import_openvino()
        os.environ["NNCF_CI"] = "1"  # turns its telemetry off
        import nncf

        quantized = nncf.quantize(
            ov.Core().read_model(self.onnx_float()),
            nncf.Dataset(texts, self.feed),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=len(texts),
        )
        ov.save_model(quantized, folder / "model.xml", compress_to_fp16=False)

    def _convert_for_ctranslate(self, folder):
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(self.source)).convert(str(folder), quantization="int8")


class _Exported(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, input_ids, attention_mask, token_type_ids=None):
        segments = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        return self.model(input_ids=input_ids, attention_mask=attention_mask, **segments)[0]


def _quantize(source, target):
    float_type = {"DefaultTensorType": 1}  # shape inference cannot see through fused operators
    quantize_dynamic(source, target, weight_type=QuantType.QInt8, extra_options=float_type)
