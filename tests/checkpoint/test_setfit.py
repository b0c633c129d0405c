"""A SetFit folder becomes a classifier that gives SetFit's probabilities."""

import json
import os
import pickle
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from saved_folders import TEXTS, assert_same, notes, opened, refusal, save, sentence_model
from setfit import SetFitHead, SetFitModel
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from processes import python

SAMPLES = sample_texts()[:12]
THREE = [at % 3 for at in range(12)]
SETS = [[at % 2, at % 3 == 0, at > 7] for at in range(12)]


@pytest.fixture(scope="module")
def body(tiny_checkpoint, tmp_path_factory):
    return save(sentence_model(tiny_checkpoint()), tmp_path_factory.mktemp("setfit") / "body")


def save_setfit(body, folder, targets, head=None, **options):
    model = SetFitModel.from_pretrained(str(body), **options)
    model.model_head = model.model_head if head is None else head
    if not model.has_differentiable_head:
        model.fit(SAMPLES, targets, num_epochs=1)
    # Its own card looks things up on the Hub.
    model.create_model_card = lambda path, **_: Path(path, "README.md").touch()
    model.save_pretrained(folder)
    return model


@pytest.fixture(scope="module")
def saved(body):
    folder = body.with_name("saved")
    return folder, save_setfit(body, folder, THREE, labels=["x", "y", "z"], head_params={"C": 5})


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[0], tmp_path / "copy")


def scores(classify):
    return [list(found.scores.values()) for found in classify.batch(TEXTS, windows=False)]


@pytest.mark.parametrize(
    ("targets", "options", "labels"),
    [
        ([at % 2 for at in range(12)], {"labels": ["no", "yes"]}, ("no", "yes")),
        ([at + 1 for at in THREE], {"labels": list("wxyz")}, tuple("xyz")),
        (THREE, {"normalize_embeddings": True}, ("0", "1", "2")),
        (["cab"[at] for at in THREE], {"labels": list("cab")}, tuple("abc")),
        (np.array(["cab"[at] for at in THREE], object), {}, tuple("abc")),
        (THREE, {"head_params": {"fit_intercept": False}}, ("0", "1", "2")),
        (THREE, {"multi_target_strategy": "one-vs-rest"}, ("0", "1", "2")),
        ([at % 2 for at in range(12)], {"multi_target_strategy": "one-vs-rest"}, ("0", "1")),
    ],
)
def test_one_label_by_logistic_regression(body, tmp_path, targets, options, labels):
    model = save_setfit(body, tmp_path / "m", targets, **options)
    classify = opened(tmp_path / "m")
    assert classify.labels == labels
    assert_same(scores(classify), model.predict_proba(TEXTS, as_numpy=True))
    wanted = [str(label) for label in model.predict(TEXTS, as_numpy=True)]
    assert [found.label for found in classify.batch(TEXTS, windows=False)] == wanted


@pytest.mark.filterwarnings("ignore:Label .* is present in all")
@pytest.mark.parametrize("strategy", ["one-vs-rest", "multi-output"])
def test_several_labels(body, tmp_path, strategy):
    constant = [1, 0] if strategy == "one-vs-rest" else []  # which the other cannot learn
    targets = np.array([[*row, *constant] for row in SETS], int)
    model = save_setfit(body, tmp_path / "m", targets, multi_target_strategy=strategy)
    wanted, classify = model.predict_proba(TEXTS, as_numpy=True), opened(tmp_path / "m")
    assert_same(scores(classify), wanted if constant else wanted[..., 1])
    chosen = [set(map(str, np.flatnonzero(row))) for row in model.predict(TEXTS, as_numpy=True)]
    assert [set(found.labels) for found in classify.batch(TEXTS, windows=False)] == chosen


@pytest.mark.parametrize("settings", [{"temperature": 0.5}, {"multitarget": True, "bias": False}])
def test_the_differentiable_head(body, tmp_path, settings):
    torch.manual_seed(0)
    head = SetFitHead(32, 3, device="cpu", **settings)
    model = save_setfit(body, tmp_path / "m", None, head, labels=list("xyz"))
    assert_same(scores(opened(tmp_path / "m")), model.predict_proba(TEXTS, as_numpy=True))


def test_an_earlier_scikit_learn_with_liblinear_was_one_vs_rest(saved, folder):
    vectors = saved[1].encode(SAMPLES)
    separate = OneVsRestClassifier(LogisticRegression(solver="liblinear")).fit(vectors, THREE)
    head = LogisticRegression(solver="liblinear")
    head.coef_ = np.vstack([one.coef_ for one in separate.estimators_])
    head.intercept_ = np.hstack([one.intercept_ for one in separate.estimators_])
    head.classes_, head.multi_class = separate.classes_, "auto"
    for protocol in (4, 5):  # joblib reads plain pickles too
        (folder / "model_head.pkl").write_bytes(pickle.dumps(head, protocol))
        assert_same(scores(opened(folder)), separate.predict_proba(saved[1].encode(TEXTS)))


def test_the_command_verifies_its_labels_without_its_libraries(saved, tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "joblib", "setfit"]))
from edgebert.cli import main
sys.exit(main(sys.argv[1:]))
"""
    (folder, model), output = saved, tmp_path / "m.ebert"
    done = python(script, "convert", folder, "-o", output, "--labels", "a,b,c", "--json")
    report, classify = json.loads(done.stdout), edgebert.load(output)
    assert (report["measure"], set(report["labels"])) == ("label", set("abc"))
    assert (classify.labels, classify.info["format_version"]) == (tuple("abc"), 3)
    wanted = model.predict_proba(TEXTS, as_numpy=True)
    np.testing.assert_allclose(scores(classify), wanted, atol=0.03)
    edgebert.convert(output, tmp_path / "again.ebert")
    assert scores(edgebert.load(tmp_path / "again.ebert")) == scores(classify)

    edgebert.export(output, tmp_path / "export")
    reference = json.loads((tmp_path / "export/reference.json").read_text())
    head = load_file(tmp_path / "export/head.safetensors")
    assert (reference["linear"], set(head)) == ("plain", {"output.weight", "output.bias"})

    rows = [(text, "pq"[at % 2]) for at, text in enumerate(SAMPLES)]
    edgebert.fit(output, tmp_path / "refitted.ebert", data=rows)
    assert edgebert.load(tmp_path / "refitted.ebert").labels == ("p", "q")


def test_its_embedder_alone_can_be_asked_for(saved, folder):
    assert_same(
        opened(folder, task="embedding").batch(TEXTS, windows=False), saved[1].encode(TEXTS)
    )
    assert opened(folder, task="classification").labels == ("x", "y", "z")
    assert notes(folder) == ""
    assert "dimensions=" in refusal(folder, dimensions=8)


@pytest.mark.parametrize(
    ("targets", "options", "named"),
    [
        (np.array(SETS, int), {"multi_target_strategy": "classifier-chain"}, "ClassifierChain"),
        (THREE, {"head": SVC()}, "a SVC"),
        (THREE, {"head": OneVsRestClassifier(SVC())}, "made of SVC"),
        ([[at, at] for at in THREE], {"multi_target_strategy": "multi-output"}, "not yes or no"),
    ],
)
def test_other_heads_are_refused_by_name(body, tmp_path, targets, options, named):
    save_setfit(body, tmp_path, targets, **options)
    assert named in refusal(tmp_path)
    assert "--task embedding" in refusal(tmp_path)


def test_its_pickle_runs_nothing(folder, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    class SavesAnArray:
        def __reduce__(self):
            return np.save, (str(tmp_path / "made.npy"), 1)

    head = joblib.load(folder / "model_head.pkl")
    head.classes_ = np.array([MakesAFolder()] * 3, object)  # joblib puts these in an inner pickle
    for content, named in ((MakesAFolder(), "mkdir"), (head, "mkdir"), (SavesAnArray(), "a save")):
        joblib.dump(content, folder / "model_head.pkl")
        assert named in refusal(folder)
    assert list(tmp_path.glob("made*")) == []


def test_a_head_that_is_damaged_or_does_not_fit(folder):
    path = folder / "model_head.pkl"
    whole = path.read_bytes()
    for size in range(0, len(whole), 97):
        path.write_bytes(whole[:size])
        assert "damaged or cut short" in refusal(folder)
    joblib.dump(LogisticRegression(), path)
    assert "never trained" in refusal(folder)
    joblib.dump(LogisticRegression().fit(np.eye(3), [0, 1, 2]), path)
    assert "reads vectors of 3" in refusal(folder)
    tiny.edit_json(folder / "config_setfit.json", span_context=0)
    assert "span_context" in refusal(folder)
    path.unlink()
    assert "lacks model_head.pkl" in notes(folder)
