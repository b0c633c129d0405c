"""The tasks that read a text with each of several others."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

import edgebert
from edgebert import InputError, ModelFileError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tasks.ranking import best_first

QUERY, TEXTS = "Who is it?", ["It was Ada.", "No.", "a " * 99, "The car is in Paris."]
NLI = ("Contradiction", "Neutral", "ENTAILMENT")


def relabelled(path, *labels):
    file = ModelFile.read(path)
    spec = replace(file.spec, head=replace(file.spec.head, labels=labels))
    return replace(file, manifest={**file.manifest, "spec": spec.to_json()})


def test_a_reranker_orders_by_the_score_that_transformers_gives(task_file, original):
    scores = np.array([original("reranking", QUERY, text)[0][0] for text in TEXTS])
    rerank = edgebert.load(task_file("reranking"))
    found = rerank(QUERY, TEXTS, windows=False)
    assert [(m.index, m.text, m.truncated) for m in found] == [
        (at, TEXTS[at], at == 2) for at in np.argsort(-scores)
    ]
    assert [match.score for match in found] == pytest.approx(np.sort(scores)[::-1], abs=1e-4)
    rankings = rerank.batch(["a", "b", QUERY], [["c"], [], iter(TEXTS)], top_k=2, windows=False)
    assert rankings == [rerank("a", ["c"]), [], found[:2]]


def test_equal_scores_keep_their_order():
    assert best_first(np.array([1, 2, 1, 2, 1, 0]), 3) == [1, 3, 0]


def test_next_sentence_is_a_classifier_of_pairs(task_file, original):
    classify = edgebert.load(task_file("next-sentence"))
    expected, _ = original("next-sentence", QUERY, TEXTS[0])
    assert classify(QUERY, pair=TEXTS[0]).logits == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("labels", "sign"),
    [(("LABEL_0", "LABEL_1"), 1), (("no", "notable"), 1), (("entailment", "not_entailment"), -1)],
)
def test_two_outputs_rerank_by_the_odds_of_the_positive(task_file, original, labels, sign):
    (first, second), _ = original("next-sentence", QUERY, TEXTS[0])
    (match,) = edgebert.Reranker(relabelled(task_file("next-sentence"), *labels))(QUERY, TEXTS[:1])
    assert match.score == pytest.approx(sign * (second - first), abs=1e-4)


def test_the_chosen_option_is_the_one_that_transformers_chooses(task_file, original):
    logits = np.array([original("multiple-choice", QUERY, text)[0][0] for text in TEXTS])
    choose = edgebert.load(task_file("multiple-choice"))
    choice = choose(QUERY, TEXTS, windows=False)
    assert (choice.index, choice.option) == (logits.argmax(), TEXTS[logits.argmax()])
    assert choice.scores == pytest.approx(softmax(logits), abs=1e-4)
    short, again = choose.batch(["a", QUERY], [TEXTS[:2], TEXTS], windows=False)
    assert (short.truncated, again.truncated, again) == (False, True, choice)
    with pytest.raises(InputError, match="two options"):
        choose(QUERY, TEXTS[:1])


def test_zero_shot_by_entailment(tiny_file, original):
    model = edgebert.Classifier(relabelled(tiny_file(precision="fp32"), *NLI))
    label, labels = edgebert.ZeroShot(model), ["a car", "the_end"]
    logits = np.array(
        [original("single_label", QUERY, f"This example is {x}.")[0] for x in ("a car", "the end")]
    )
    assert list(label(QUERY, labels).scores.values()) == pytest.approx(softmax(logits[:, 2]), 1e-3)
    alone = expit(logits[:, 2] - logits[:, 0])
    several = label(QUERY, labels, multi_label=True, threshold=alone.mean())
    assert list(several.scores.values()) == pytest.approx(alone, 1e-3)
    assert several.labels == (labels[alone.argmax()],)
    worded = label(QUERY, {"x": "is a car"}, template="This example {}.")
    assert worded.scores == pytest.approx({"x": alone[0]}, 1e-3)
    cut = label.batch(TEXTS, labels, windows=False)
    assert [found.truncated for found in cut] == [False, False, True, False]


def test_zero_shot_by_similarity(tiny_file):
    with edgebert.ZeroShot(tiny_file("bert", "bare")) as label:
        found = label.batch(TEXTS, TEXTS)
        assert [one.label for one in found] == TEXTS
        assert label(TEXTS[1], TEXTS[:2]).label == TEXTS[1]
        assert label(TEXTS[1], TEXTS) == found[1]
        fitting = list(filter(label.model.fits, TEXTS))
        matches = edgebert.Corpus(label.model, fitting).search(QUERY)
        cosines = {match.text: match.score for match in matches}
        assert label(QUERY, fitting, multi_label=True).scores == pytest.approx(cosines, abs=1e-5)
        for labels, template, message in [
            ("a,b", None, "must be a list"),
            (["a", "a"], None, "twice"),
            (["a", " "], None, "not blank"),
            (["a", "b"], "No place", "needs a {}"),
        ]:
            with pytest.raises(InputError, match=message):
                label(QUERY, labels, template=template)
    with pytest.raises(InputError, match="closed"):
        label(QUERY, TEXTS)


@pytest.mark.parametrize(
    ("kind", "message"),
    [("ZeroShot", "entailment"), ("Reranker", "has 3"), ("MaskFiller", "holds a text classifier")],
)
def test_a_model_for_something_else_is_refused(tiny_file, kind, message):
    with pytest.raises(ModelFileError, match=message):
        getattr(edgebert, kind)(tiny_file())
