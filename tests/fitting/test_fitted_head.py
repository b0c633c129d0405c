"""The arithmetic of `fit`, on vectors."""

import numpy as np
import pytest

from edgebert_runtime.encoder.numpy_ops import sigmoid, softmax
from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.fitting import anchors, ridge
from edgebert_runtime.fitting.calibration import calibrate
from edgebert_runtime.fitting.head import fit_head
from edgebert_runtime.fitting.rows import LabelledRows, name_as_text
from edgebert_runtime.tasks.familiarity import Scale, by_tokens
from edgebert_runtime.tasks.fitted_head import read_fitted

CENTRES = np.random.default_rng(0).normal(size=(4, 24))


def around(labels, noise, seed):
    scatter = np.random.default_rng(seed).normal(0, noise, (len(labels), 24))
    return unit_length(CENTRES[labels] + scatter).astype(np.float32)


def fitted(labels, noise, outside=None):
    answers = [None if label == outside else frozenset([str(label)]) for label in labels]
    names = tuple(sorted({str(label) for label in labels if label != outside}))
    return fit_head(LabelledRows([], answers, names, False), around(labels, noise, 1), {}, [])


def read(head, vectors):
    logits, nearness = zip(*(read_fitted(vector, head.tensors) for vector in vectors), strict=True)
    return np.array(logits), np.concatenate(nearness)


def test_the_held_scores_are_those_of_a_fit_without_the_fold(monkeypatch):
    monkeypatch.setattr(ridge, "_ROWS_AT_ONCE", 16)
    labels, fold = np.arange(40) % 4, np.array([3, 30])
    vectors, targets = around(labels, 1.5, 1), np.eye(4)[labels]
    found = ridge.fit_ridge(vectors, targets, [fold], 0)

    def kernel(rows, points):
        return np.exp(found.sharpness * (rows.astype(np.float64) @ points.T - 1))

    def solved(kept):
        points = anchors.make_anchors(vectors[kept], targets[kept] > 0, 0)
        features = kernel(vectors[kept], points)
        gram = features.T @ features + found.penalty * kernel(points, points)
        return points, np.linalg.solve(gram, features.T @ targets[kept])

    assert found.weights == pytest.approx(solved(np.arange(40))[1], abs=1e-2)
    points, weights = solved(np.delete(np.arange(40), fold))
    assert found.held_scores == pytest.approx(kernel(vectors[fold], points) @ weights, abs=1e-3)
    assert found.held_nearest == pytest.approx(np.log(kernel(vectors[fold], points).max(axis=1)))


def test_no_anchor_is_an_example_or_lies_among_their_combinations():
    labels = np.arange(40) % 4
    vectors = unit_length(np.random.default_rng(0).normal(size=(40, 384)).astype(np.float32))
    found = anchors.make_anchors(vectors, np.eye(4)[labels] > 0, 0)
    assert (found @ vectors.T).max() < 0.9
    explained = vectors.T @ np.linalg.lstsq(vectors.T, found.T)[0]
    assert np.linalg.norm(found.T - explained, axis=0).min() > 0.1


def test_a_rare_label_is_found_and_the_report_gives_its_recall():
    head, new = fitted(np.array([0] * 400 + [1] * 8), 2), np.arange(1000) % 2
    right = read(head, around(new, 2, 2))[0].argmax(axis=1) == new
    assert right[new == 1].mean() > 0.6
    assert right[new == 0].mean() > 0.9
    assert head.report.recalls == pytest.approx({"0": 0.95, "1": 0.75}, abs=0.25)


def test_noisy_labels_get_a_larger_penalty():
    labels = np.arange(200) % 2
    assert fitted(labels, 30).report.penalty > fitted(labels, 0.3).report.penalty


def test_scores_and_the_reported_accuracy_hold_on_new_vectors():
    head, new = fitted(np.arange(300) % 4, 2.5), np.arange(2000) % 4
    chances = softmax(read(head, around(new, 2.5, 2))[0])
    accuracy = (chances.argmax(axis=1) == new).mean()
    assert 0.5 < accuracy < 0.9
    assert chances.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert head.report.accuracy == pytest.approx(accuracy, abs=0.06)


def test_calibration_finds_the_line_behind_several_labels():
    chooser = np.random.default_rng(0)
    scores = chooser.random((4000, 3))
    truth = chooser.random(scores.shape) < sigmoid(9 * scores - 6)
    assert calibrate(scores, truth, several=True) == pytest.approx((9, -6), abs=0.5)
    assert calibrate(-scores, truth, several=True)[0] > 0


def test_a_label_of_one_example_stands_beside_one_of_a_thousand(monkeypatch):
    monkeypatch.setattr(anchors, "MOST_ANCHORS", 100)
    head, new = fitted(np.array([0] * 1000 + [1]), 0.4), np.arange(100) % 2
    assert (read(head, around(new, 0.4, 2))[0].argmax(axis=1) == new).mean() > 0.9


def test_examples_of_what_is_out_of_scope_refuse_more_of_it():
    def refused(head, label):
        vectors = around(np.full(300, label), 1.5, 2)
        return (Scale(head.familiarity, False).share(*read(head, vectors)) < 0.05).mean()

    plain, taught = fitted(np.arange(200) % 2, 1.5), fitted(np.arange(300) % 3, 1.5, outside=2)
    assert refused(taught, 2) > refused(plain, 2) + 0.2
    assert max(refused(taught, 0), refused(plain, 0)) < 0.12


def test_a_text_as_typical_as_all_the_held_out_ones_is_familiar():
    known, logits = np.array([True, True, False]), np.zeros((20, 2))
    found = Scale(by_tokens(logits, [[0, 1]] * 20, known, True), True, len(known))
    assert found.share(logits[0], found.token_nearness([1, 0, 0])) == 1
    assert found.share(logits[0], found.token_nearness([1, 2])) == 0


def test_a_name_is_an_example_only_if_it_says_something():
    names = ["card_arrival", "PlayMusic", "退款", "3", "LABEL_3", "-1"]
    assert list(map(name_as_text, names)) == ["card arrival", "Play Music", "退款", *[None] * 3]
