"""On few examples, `train` starts from a sentence embedder's vector."""

import shutil

import numpy as np
import pytest
import transformers
from toy_tasks import BAD, GOOD, QUICK, records, texts

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.training.pytorch import loop

pytestmark = pytest.mark.slow


@pytest.fixture
def embedder(tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint("bert", "bare"), tmp_path / "embedder")
    tiny.save_sentence_modules(folder)
    (folder / "sentence_bert_config.json").write_text('{"do_lower_case": false}')
    return folder


def reads_the_mean(path):
    return load_checkpoint(str(path)).network.spec.head.readout.mean_pooled


def test_it_reads_the_mean_on_every_engine_and_in_an_export(embedder, tmp_path):
    path = tmp_path / "m.ebert"
    report = edgebert.train(embedder, path, data=records("single_label", 100), **QUICK)
    assert reads_the_mean(path)
    assert report.scores["accuracy"] > 0.8
    logits = [
        [found.logits for found in edgebert.load(path, engine=name).batch(texts("single_label", 9))]
        for name in ("numpy", "native", "onnxruntime", "openvino")
    ]
    np.testing.assert_allclose(logits[1:], logits[:1] * 3, atol=0.2)
    edgebert.export(path, tmp_path / "exported", format="onnx")  # it checks its own answers


def test_a_label_is_known_by_its_name(embedder, tmp_path):
    data = [{"text": text, "label": BAD[0]} for text in texts("tagging", 10)]
    data += [{"text": word, "label": GOOD[0]} for word in BAD[1:]]
    lines = []
    edgebert.train(embedder, tmp_path / "m.ebert", data=data, progress=lines.append, **QUICK)
    assert edgebert.Classifier(tmp_path / "m.ebert")(GOOD[0]).label == GOOD[0]
    assert any(line.startswith("Training on 13 texts") for line in lines)


@pytest.mark.parametrize(("task", "count"), [("single_label", 240), ("pairs", 40)])
def test_many_examples_and_pairs_read_the_first_token(embedder, tmp_path, task, count):
    options = {**QUICK, "epochs": 1, "precision": "fp32"}
    edgebert.train(embedder, tmp_path / "m.ebert", data=records(task, count), **options)
    assert not reads_the_mean(tmp_path / "m.ebert")


@pytest.mark.parametrize(("count", "rate"), [(40, 2e-3 / 3), (240, 2e-3)])
def test_few_examples_are_learned_more_gently(embedder, tmp_path, monkeypatch, count, rate):
    rates, make = [], loop.Optimizer
    monkeypatch.setattr(loop, "Optimizer", lambda model, r: rates.append(r) or make(model, r))
    data = records("single_label", count)
    edgebert.train(embedder, tmp_path / "m.ebert", data=data, epochs=1, precision="fp32")
    assert rates == [pytest.approx(rate)]


def test_an_embedder_that_read_the_first_token_still_does(embedder, tmp_path):
    (embedder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    options = {**QUICK, "epochs": 1, "precision": "fp32"}
    edgebert.train(embedder, tmp_path / "m.ebert", data=records("single_label", 40), **options)
    assert not reads_the_mean(tmp_path / "m.ebert")


def test_a_saved_checkpoint_gives_the_files_answers(embedder, tmp_path):
    path, folder = tmp_path / "m.ebert", tmp_path / "saved"
    options = {**QUICK, "epochs": 2, "precision": "fp32", "save_checkpoint": folder}
    report = edgebert.train(embedder, path, data=records("single_label", 40), **options)
    assert any("without save_checkpoint=" in note for note in report.notes)
    (theirs,) = transformers.pipeline("text-classification", str(folder))(GOOD[0])
    assert edgebert.load(path)(GOOD[0]).score == pytest.approx(theirs["score"], abs=1e-4)


def test_a_refused_model_is_not_trained_again(embedder, tmp_path):
    path, lines = tmp_path / "m.ebert", []
    options = {"data": records("single_label", 40), **QUICK, "epochs": 1, "precision": "fp32"}
    with pytest.raises(edgebert.VerificationError, match=r"is kept in \S+\.work\. "):
        edgebert.train(embedder, path, max_logit_error=0, **options)
    edgebert.train(embedder, path, progress=lines.append, **options)
    assert "Resuming from 100% of the training" in lines
