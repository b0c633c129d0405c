import json
import random

import pytest
from scipy import stats
from seqeval.metrics import classification_report as entity_report
from sklearn import metrics as reference
from sklearn.preprocessing import MultiLabelBinarizer

from edgebert_converters.scoring.metrics import (
    answer_scores,
    classification_scores,
    entity_scores,
    multi_label_scores,
    ranking_scores,
    regression_scores,
)
from edgebert_runtime.text.tags import spans

SIZES = [3, 10, 200]


def assert_labels_match(scores, report):
    assert set(scores["labels"]) == {name for name in report if " avg" not in name} - {"accuracy"}
    for name, ours in scores["labels"].items():
        report[name]["f1"] = report[name].pop("f1-score")
        assert ours == pytest.approx(report[name])
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores


@pytest.mark.parametrize("size", SIZES)
def test_classification_agrees_with_scikit_learn(size):
    rng = random.Random(size)
    gold, predicted = rng.choices("abc", k=size), rng.choices("bcd", k=size)
    scores = classification_scores(gold, predicted)
    report = reference.classification_report(gold, predicted, output_dict=True, zero_division=0)
    assert scores["count"] == size
    assert scores["accuracy"] == pytest.approx(report["accuracy"])
    assert scores["f1"] == pytest.approx(report["macro avg"]["f1-score"])
    assert_labels_match(scores, report)


@pytest.mark.parametrize("size", SIZES)
def test_multi_label_agrees_with_scikit_learn(size):
    rng = random.Random(size)
    gold, predicted = (
        [rng.choices("abcd", k=rng.randrange(4)) for _ in range(size)] for _ in range(2)
    )
    scores = multi_label_scores(gold, predicted)
    encoder = MultiLabelBinarizer().fit(gold + predicted)
    matrices = encoder.transform(gold), encoder.transform(predicted)
    report = reference.classification_report(
        *matrices, target_names=encoder.classes_, output_dict=True, zero_division=0
    )
    assert scores["accuracy"] == pytest.approx(reference.accuracy_score(*matrices))
    assert scores["f1"] == pytest.approx(report["micro avg"]["f1-score"])
    assert scores["macro_f1"] == pytest.approx(report["macro avg"]["f1-score"])
    assert_labels_match(scores, report)


@pytest.mark.parametrize("size", SIZES)
def test_entities_agree_with_seqeval(size):
    rng = random.Random(size)
    names = ["O", "O", "B-PER", "I-PER", "B-LOC", "I-ORG"]
    gold = [rng.choices(names, k=8) for _ in range(size)]
    predicted = [[tag if rng.random() < 0.8 else rng.choice(names) for tag in row] for row in gold]
    scores = entity_scores([spans(row) for row in gold], [spans(row) for row in predicted])
    report = entity_report(gold, predicted, output_dict=True, zero_division=0)
    assert scores["count"] == size
    for ours, theirs in [("precision", "precision"), ("recall", "recall"), ("f1", "f1-score")]:
        assert scores[ours] == pytest.approx(report["micro avg"][theirs])
    assert_labels_match(scores, report)


@pytest.mark.parametrize("size", SIZES)
def test_regression_agrees_with_scipy_on_tied_values(size):
    rng = random.Random(size)
    gold = [index % 5 for index in range(size)]
    predicted = [round(value + rng.gauss(0, 1), 1) for value in gold]
    assert regression_scores(gold, predicted) == pytest.approx(
        {
            "count": size,
            "pearson": stats.pearsonr(gold, predicted).statistic,
            "spearman": stats.spearmanr(gold, predicted).statistic,
            "mean_absolute_error": reference.mean_absolute_error(gold, predicted),
            "root_mean_squared_error": reference.root_mean_squared_error(gold, predicted),
        }
    )


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [([], []), ([1], [2]), ([0.1, 0.1, 0.1], [1, 2, 3]), ([1, 2], [1, float("nan")])],
)
def test_undefined_correlations_are_none(gold, predicted):
    scores = json.loads(json.dumps(regression_scores(gold, predicted), allow_nan=False))
    assert scores["pearson"] is None
    assert scores["spearman"] is None


@pytest.mark.parametrize("score", [classification_scores, multi_label_scores, entity_scores])
def test_no_rows_score_zero(score):
    scores = score([], [])
    assert (scores["count"], scores["f1"], scores["labels"]) == (0, 0, {})


@pytest.mark.parametrize(
    "score", [classification_scores, multi_label_scores, entity_scores, regression_scores]
)
def test_unequal_lengths_are_refused(score):
    with pytest.raises(ValueError, match="shorter"):
        score(["a"], [])


@pytest.mark.parametrize(
    ("gold", "guess", "exact", "f1"),
    [
        (["The U.S. Navy"], "us  navy!", 1, 1),
        (["red", "big red red bus"], "a red red car", 0, 4 / 7),
        (["theatre"], "atre", 0, 0),
        ([], "", 1, 1),
        ([], "bus", 0, 0),
        (["bus", "the"], "", 0, 0),
    ],
)
def test_answers_are_scored_as_squad_defines(gold, guess, exact, f1):
    scores = answer_scores([gold], [guess])
    assert scores == {"count": 1, "exact_match": exact, "f1": pytest.approx(f1)}


def test_rankings_skip_queries_with_no_positive_and_gain_nothing_from_ties():
    relevant = [[True, False, True], [True, False], [False]]
    scores = ranking_scores(relevant, [[1, 2, 3], [5, 5], [1]])
    assert scores == {"count": 2, "mrr": 0.75, "map": pytest.approx((5 / 6 + 1 / 2) / 2)}
