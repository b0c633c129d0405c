"""Each task's and family's export gives what the same model gives in transformers."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.export.hub_files import model_config, tokenizer_config
from edgebert_converters.packaging import package
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.engines.openvino_engine import CPU_SETTINGS, shared_core
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tokenizer import Tokenizer
from resources import hub_folder


def float_file(folder, task):
    """Unverified, which is quick. The export checks itself against it."""
    checkpoint = load_checkpoint(str(folder), task=task)
    file = package(checkpoint.network, checkpoint.tokenizer, checkpoint.origin)
    file.manifest["report"] = {"logit_error_limit": 0}
    file.write(folder / "model.ebert")
    return folder / "model.ebert"


def run_padded(folder, case):
    """The outputs by name, for a case that three tokens of padding follow."""
    ids = case["input_ids"]
    inputs = {"input_ids": ids, "token_type_ids": case["token_type_ids"]}
    inputs["attention_mask"] = [1] * len(ids)
    names = json.loads((folder / "tokenizer_config.json").read_text())["model_input_names"]
    feed = {name: np.array([[*inputs[name], 0, 0, 0]]) for name in names}
    if (folder / "onnx").exists():
        ort = import_onnxruntime()
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        session = ort.InferenceSession(folder / "onnx/model.onnx", options)
        found = zip(
            [port.name for port in session.get_outputs()], session.run(None, feed), strict=True
        )
    else:
        model = shared_core().compile_model(folder / "openvino_model.xml", "CPU", CPU_SETTINGS)
        found = ((port.any_name, output) for port, output in model(feed).items())
    return {
        name: out[0, : len(ids)] if out.shape[1] == len(ids) + 3 else out[0] for name, out in found
    }


@pytest.mark.parametrize(
    ("family", "head", "saved_as"),
    [
        ("roberta", "fill-mask", "RobertaForMaskedLM"),
        ("deberta-v2", "answering", "DebertaV2ForQuestionAnswering"),
        ("electra", "multiple-choice", "ElectraForSequenceClassification"),
        ("mpnet", "reranking", "MPNetForSequenceClassification"),
        ("modernbert", "reranking", "ModernBertForSequenceClassification"),
    ],
)
def test_the_outputs_are_those_of_transformers(tmp_path, family, head, saved_as):
    from transformers import AutoConfig

    model, folder = tiny.save_checkpoint(tmp_path, family, head), tmp_path / "exported"
    path = float_file(tmp_path, head)
    for format in ("onnx", "openvino"):
        edgebert.export(path, folder, format=format)
        case = json.loads((folder / "reference.json").read_text())["cases"][0]
        outputs = run_padded(folder, case)
        if head == "answering":
            outputs["logits"] = np.stack([outputs["start_logits"], outputs["end_logits"]], axis=-1)
        expected = tiny.torch_output(model, case["input_ids"], case["token_type_ids"], head)
        np.testing.assert_allclose(outputs["logits"], expected, atol=1e-4, err_msg=format)
        recorded = expected[1, case["word_ids"]] if head == "fill-mask" else expected
        np.testing.assert_allclose(case["logits"], recorded, atol=1e-4, err_msg=format)
    config = AutoConfig.from_pretrained(folder)
    assert (type(config), config.architectures) == (type(model.config), [saved_as])
    assert config.max_position_embeddings == model.config.max_position_embeddings


def test_an_int8_decoder_is_exported_once(tiny_checkpoint, tmp_path):
    path = tmp_path / "model.ebert"
    edgebert.convert(tiny_checkpoint("albert", "fill-mask"), path, task="fill-mask")
    table = ModelFile.read(path).network().weights["embeddings.words.weight"].tobytes()
    for format, weights in (("onnx", "onnx/model.onnx"), ("openvino", "openvino_model.bin")):
        edgebert.export(path, tmp_path / format, format=format)
        content = (tmp_path / format / weights).read_bytes()
        assert content.count(table) == 1
        assert len(content) < 2 * path.stat().st_size


def test_dense_layers_come_with_the_graph(tmp_path):
    tiny.save_checkpoint(tmp_path, "bert", "bare")
    tiny.save_sentence_modules(tmp_path, dense=[(8, "Tanh")])
    folder = tmp_path / "exported"
    for _ in range(2):  # the second replaces the first
        edgebert.export(float_file(tmp_path, None), folder)
    reference, dense = (
        json.loads((folder / "reference.json").read_text()),
        load_file(folder / "dense.safetensors"),
    )
    case = reference["cases"][0]
    pooled = run_padded(folder, case)["last_hidden_state"].mean(axis=0)
    assert reference["dense"] == ["tanh"]
    vector = np.tanh(pooled @ dense["dense0.weight"] + dense["dense0.bias"])
    np.testing.assert_allclose(vector, case["result"]["vector"], atol=1e-4)


@pytest.mark.parametrize(
    ("family", "source"),
    [("roberta", "FacebookAI/roberta-base"), ("mpnet", "sentence-transformers/all-mpnet-base-v2")],
)
def test_transformers_reads_other_tokenizers_as_we_do(tiny_checkpoint, tmp_path, family, source):
    from transformers import AutoTokenizer

    ours = Tokenizer.from_pretrained(hub_folder(source))
    network = load_checkpoint(str(tiny_checkpoint(family))).network
    (tmp_path / "config.json").write_text(json.dumps(model_config(network)))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(tokenizer_config(network, ours)))
    (tmp_path / "tokenizer.json").write_text(ours.to_json(), encoding="utf-8")
    theirs, pair = AutoTokenizer.from_pretrained(tmp_path), ("Ångström's <mask> 東京", " And more")
    assert theirs(*pair)["input_ids"] == ours.encode(*pair).ids
    assert theirs.mask_token_id == ours.mask_id
