"""Exported folders, loaded by the runtimes that they are for."""

import errno
import functools
import json
import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import edgebert
import emulators
from edgebert_converters.built_in import sample_texts
from edgebert_converters.export.hub_files import tokenizer_config
from edgebert_converters.graphs.standard import StandardGraph
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tokenizer import Tokenizer
from resources import hub_folder

HERE = Path(__file__).parent
SST2, NER = (pytest.param(name, marks=emulators.slow) for name in ("sst2", "ner"))


@pytest.fixture(scope="module")
def exported(tiny_file, tmp_path_factory):
    """`exported(name, format)` is a model file, its export, and the export's reference."""

    @functools.cache
    def export(name, format="onnx"):
        if name in emulators.REAL_MODELS:
            model = emulators.real_model(name, tmp_path_factory.getbasetemp())[1]
        else:
            model = tiny_file(*name.split("-"))
        folder = tmp_path_factory.mktemp("export")
        edgebert.export(model, folder, format=format)
        return model, folder, json.loads((folder / "reference.json").read_text())

    return export


def rms(cases, found, key):
    gaps = [np.ravel(np.subtract(a["logits"], b[key])) for a, b in zip(cases, found, strict=True)]
    return np.sqrt(np.square(np.concatenate(gaps)).mean())


@pytest.mark.parametrize("format", ["onnx", "openvino"])
@pytest.mark.parametrize(
    "name", ["bert-single_label", "distilbert-tagging", "albert-bare", SST2, NER]
)
def test_an_export_runs_with_nothing_of_ours_imported(exported, name, format):
    _, folder, reference = exported(name, format)
    script = HERE / "load_without_edgebert.py"
    found = json.loads(emulators.output_of([sys.executable, script, folder]))
    config = json.loads((folder / "tokenizer_config.json").read_text())
    assert set(found["inputs"]) == set(config["model_input_names"])
    for case, theirs in zip(reference["cases"], found["cases"], strict=True):
        for key in ("input_ids", "token_type_ids", "offsets"):
            assert theirs[key] == case[key]
        if reference["task"] == "embedding":
            assert np.allclose(np.mean(theirs["output"], 0), case["result"]["vector"], atol=0.05)
        elif reference["task"] == "classification" and not case["close_call"]:
            labels = list(case["result"]["scores"])
            assert labels[np.argmax(theirs["output"])] == case["result"]["label"]
    if reference["task"] != "embedding":
        assert rms(reference["cases"], found["cases"], "output") < reference["rms_tolerance"]


@pytest.mark.parametrize("name", ["albert-bare", SST2, NER])
def test_exports_stay_int8(exported, name):
    model, folder, _ = exported(name)
    graph = onnx.load(folder / "onnx/model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert [entry.domain for entry in graph.opset_import] == [""]
    assert any(node.op_type == "MatMulInteger" for node in graph.graph.node)
    weights = exported(name, "openvino")[1] / "openvino_model.bin"
    sizes = sum(len(tensor.raw_data) for tensor in graph.graph.initializer), weights.stat().st_size
    print(f"\n{name}: {model.stat().st_size} bytes; ONNX and OpenVINO weights {sizes}")
    assert max(sizes) < model.stat().st_size


@pytest.mark.parametrize("name", ["bert-single_label", SST2])
def test_benchmark_app_runs_the_ir(exported, name):
    graph = exported(name, "openvino")[1] / "openvino_model.xml"
    script = (
        "import sys; sys.modules['openvino.tools.ovc'] = None;"  # it sends telemetry
        "from openvino.tools.benchmark.main import main; main()"
    )
    flags = ["-m", graph, "-shape", "[1,32]", "-hint", "latency", "-niter", 3]
    assert "Throughput" in emulators.output_of([sys.executable, "-c", script, *flags])


@pytest.mark.parametrize("name", ["bert-single_label", "distilbert-tagging", SST2, NER])
def test_transformers_js_gives_our_labels(exported, name, tmp_path):
    path, folder, reference = exported(name)
    model = edgebert.load(path)
    # Transformers.js drops the closing [SEP] of a text that it cuts, so none here is cut.
    fitting = [t for t in sample_texts() if len(model.tokenizer.ids(t)) <= model.max_length - 2]
    texts = fitting[:50]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    task = "token-classification" if model.task == "tagging" else "text-classification"
    script = HERE / "transformers_js.cjs"
    found = json.loads(emulators.node(script, folder, task, tmp_path / "texts.json"))

    # It also lower-cases a final Σ to ς, where `tokenizers` gives σ.
    whole = [
        (case, theirs)
        for case, theirs in zip(reference["cases"], found["cases"], strict=True)
        if not case["truncated"] and "Σ" not in case["text"]
    ]
    assert [theirs["input_ids"] for _, theirs in whole] == [case["input_ids"] for case, _ in whole]
    assert rms(*zip(*whole, strict=True), "logits") < reference["rms_tolerance"]
    same = []
    for text, theirs in zip(texts, found["extra"], strict=True):
        if model.task == "classification":
            same.append(theirs[0]["label"] == model(text).label)
            continue
        tags = {token["index"] - 1: token["entity"] for token in theirs}
        pieces = model.tokenizer.pieces(text)
        starts = [pieces.words.index(word) for word in dict.fromkeys(pieces.words)]
        ends = [*starts[1:], len(pieces.ids)]
        words = [
            text[pieces.offsets[a][0] : pieces.offsets[b - 1][1]]
            for a, b in zip(starts, ends, strict=True)
        ]
        ours = model.tag_words([words])[0]
        # Its pipeline leaves out [UNK], as it does every special token.
        same += [
            tags.get(start, "O") == tag
            for start, tag in zip(starts, ours, strict=True)
            if pieces.ids[start] != model.tokenizer.unk_id
        ]
    print(f"\n{name}, Transformers.js: {sum(same)} of {len(same)} labels are ours")
    assert np.mean(same) >= 0.98


def test_a_taggers_reference_has_the_rows_that_its_entities_come_from(exported):
    cases = exported("bert-tagging")[2]["cases"]
    composed, decomposed = (case for case in cases if "Paulo" in case["text"])
    assert composed["rows"][0]["input_ids"] == decomposed["rows"][0]["input_ids"]
    for case in cases:
        edges = {edge for row in case["rows"] for word in row["words"] for edge in word}
        assert all({e["start"], e["end"]} <= edges for e in case["result"]["entities"])


def test_the_reference_has_offsets_in_both_units(exported):
    cases = exported("bert-single_label")[2]["cases"]
    assert any(case["offsets"] != case["offsets_utf16"] for case in cases)
    for case in cases:
        spans = zip(case["token_type_ids"], case["offsets"], case["offsets_utf16"], strict=True)
        for segment, (start, end), (first, past) in spans:
            text = case["pair"] if segment else case["text"]
            assert (
                text.encode("utf-16-le")[2 * first : 2 * past].decode("utf-16-le")
                == text[start:end]
            )


@pytest.mark.parametrize("source", ["google-bert/bert-base-cased", "albert/albert-base-v2"])
def test_transformers_reads_the_tokenizer_as_we_do(exported, source, tmp_path):
    from transformers import AutoTokenizer

    model, _, reference = exported("bert-single_label")
    ours = Tokenizer.from_pretrained(hub_folder(source))
    config = tokenizer_config(ModelFile.read(model).network(), ours)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer.json").write_text(ours.to_json(), encoding="utf-8")
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    for case in reference["cases"]:
        encoding = ours.encode(case["text"], case["pair"])
        found = theirs(case["text"], case["pair"])
        assert (found["input_ids"], found["token_type_ids"]) == (encoding.ids, encoding.type_ids)


def test_transformers_reads_the_config(exported):
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(exported("bert-single_label")[1])
    assert config.id2label == {0: "bad", 1: "fine", 2: "good"}
    assert config.architectures == ["BertForSequenceClassification"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_earlier_export_is_replaced_and_nothing_else(tiny_file, command, tmp_path):
    folder = tmp_path / "new" / "out"
    assert command("export", tiny_file(), "--format", "openvino", "-o", folder)[0] == 0
    _, printed, _ = command("export", tiny_file(), "-o", folder, "--json")
    assert set(map(Path, json.loads(printed)["files"])) == contents(tmp_path).keys()
    assert not (folder / "openvino_model.xml").exists()

    (folder / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    for output, message in [
        (folder, "not an earlier"),
        (folder / "notes.txt", "is a file"),
        (".", "its own"),
    ]:
        status, _, error = command("export", tiny_file(), "-o", output)
        assert status == 1
        assert message in error
    assert contents(tmp_path) == before


def test_a_failed_export_leaves_the_earlier_one(tiny_file, tmp_path, monkeypatch):
    edgebert.export(tiny_file(), tmp_path / "out")
    before = contents(tmp_path)
    monkeypatch.setattr(StandardGraph, "masked", lambda self, x: self.op("Max", x, self._mask_bias))
    with pytest.raises(edgebert.VerificationError, match="Nothing was written"):
        edgebert.export(tiny_file(), tmp_path / "out")

    def full_disk(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(edgebert.InputError, match="No space left"):
        edgebert.export(tiny_file(), tmp_path / "out")
    assert contents(tmp_path) == before


def test_an_unknown_format_is_refused(tiny_file, tmp_path):
    with pytest.raises(edgebert.InputError, match="onnx or openvino"):
        edgebert.export(tiny_file(), tmp_path, format="tflite")
