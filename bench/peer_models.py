"""Build each peer as its own documentation advises, and run it on one thread.

A runner takes a text and returns logits, with its tokenizer's time included.
"""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model

from bench.common import WORK, built, checkpoint
from edgebert_runtime.engines.openvino_engine import import_openvino

FLOAT = "transformers, float"
_CLASSES = {
    "sst2": transformers.AutoModelForSequenceClassification,
    "ner": transformers.AutoModelForTokenClassification,
    "albert": transformers.AutoModel,
}


class Peers:
    def __init__(self, key):
        torch.set_num_threads(1)
        self.key, self.source, self.folder = key, checkpoint(key), WORK / key
        self.model = _CLASSES[key].from_pretrained(self.source).eval()
        # The Rust tokenizer itself: transformers' wrapper would only slow the peers down.
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(self.source).backend_tokenizer
        self.inputs = ["input_ids", "attention_mask"]
        if self.model.config.model_type != "distilbert":
            self.inputs.append("token_type_ids")

    def runners(self, calibration_texts):
        """Name -> (runner, the file or folder that it runs)."""
        float_file, optimized = self.onnx_float(), self.onnx_optimized()
        plain = self.onnx_dynamic()
        nncf = built(self.folder / "nncf", lambda at: self._nncf(at, calibration_texts))
        ctranslate = built(self.folder / "ctranslate2", self._convert_for_ctranslate)
        return {
            FLOAT: (self.transformers, self.source / "model.safetensors"),
            "ONNX Runtime, float": (self.onnx(float_file), float_file),
            "ONNX Runtime, quantize_dynamic": (self.onnx(plain), plain),
            "ONNX Runtime, optimizer and quantize_dynamic": (self.onnx(optimized), optimized),
            "OpenVINO, NNCF int8": (self._openvino(nncf), nncf),
            "CTranslate2, int8": (self._ctranslate(ctranslate), ctranslate),
        }

    def feed(self, text):
        encoding = self.tokenizer.encode(text)
        values = (encoding.ids, encoding.attention_mask, encoding.type_ids)
        return {name: np.array([row]) for name, row in zip(self.inputs, values, strict=False)}

    def transformers(self, text):
        with torch.inference_mode():
            feed = {name: torch.from_numpy(row) for name, row in self.feed(text).items()}
            return self.model(**feed)[0][0].numpy()

    def onnx(self, path):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        types = {i.name: np.int32 if "int32" in i.type else np.int64 for i in session.get_inputs()}

        def run(text):
            feed = {
                name: row.astype(types[name], copy=False) for name, row in self.feed(text).items()
            }
            return session.run(None, feed)[0][0]

        return run

    def onnx_float(self):
        return built(self.folder / "float.onnx", self._export)

    def onnx_dynamic(self):
        return built(self.folder / "dynamic.onnx", lambda at: _quantize(self.onnx_float(), at))

    def onnx_optimized(self):
        return built(self.folder / "optimized-dynamic.onnx", self._optimize_and_quantize)

    def _export(self, path):
        model = _CLASSES[self.key].from_pretrained(self.source, attn_implementation="eager")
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

    def _openvino(self, folder):
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": 1}
        settings["ENABLE_CPU_PINNING"] = False  # or it would move the thread that all share
        compiled = import_openvino().Core().compile_model(folder / "model.xml", "CPU", settings)
        request = compiled.create_infer_request()
        return lambda text: request.infer(self.feed(text))[0][0]

    def _convert_for_ctranslate(self, folder):
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(self.source)).convert(str(folder), quantization="int8")

    def _ctranslate(self, folder):
        import ctranslate2

        encoder = ctranslate2.Encoder(str(folder), compute_type="int8", intra_threads=1)
        # It converts the encoder alone, so the head runs in NumPy.
        head = {
            name: tensor.detach().numpy()
            for name, tensor in self.model.named_parameters()
            if "classifier" in name
        }

        def run(text):
            output = encoder.forward_batch([self.tokenizer.encode(text).ids])
            x = np.asarray(output.last_hidden_state)[0]
            if "pre_classifier.weight" in head:
                x = np.maximum(
                    head["pre_classifier.weight"] @ x[0] + head["pre_classifier.bias"], 0
                )
            return x @ head["classifier.weight"].T + head["classifier.bias"]

        return run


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
