"""From embedded texts and their labels to a head's tensors."""

import hashlib
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.fitting.calibration import calibrate
from edgebert_runtime.fitting.report import FitReport, held_out_scores
from edgebert_runtime.fitting.ridge import Ridge, fit_ridge
from edgebert_runtime.fitting.rows import LabelledRows
from edgebert_runtime.format.head import Familiarity
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.familiarity import FEWEST_HELD_OUT, MIN_FAMILIARITY, Scale, by_nearness
from edgebert_runtime.tasks.fitted_head import nearness

_ENOUGH_CROSS_VALIDATED = 4000
_FEW_ROWS = 1000
# Ridge shrinks the scores of a label that has few examples. Below about so many, they are raised.
_FEW_EXAMPLES = 10
# How much of a label's share of the examples is taken out of its logit. At 0 a rare label is
# mostly missed, and at 1 it takes many texts from a common one.
_BALANCE = 0.75


class Fitted(NamedTuple):
    tensors: dict[str, Array]
    familiarity: Familiarity | None
    report: FitReport


def fit_head(
    labelled_rows: LabelledRows, vectors: Array, names: dict[str, Array], notes: list[str]
) -> Fitted:
    """`vectors` are the texts'. `names` holds that of each label whose name says something."""
    labels, multi_label = labelled_rows.labels, labelled_rows.multi_label
    answers = [*labelled_rows.answers, *(frozenset([name]) for name in names)]
    targets = _targets(answers, labels)
    folds = _folds(targets, len(vectors), multi_label)
    # The same rows give the same file, and only those who have them all know the seed.
    seed = int.from_bytes(hashlib.sha256(ascii(labelled_rows.texts).encode()).digest())
    ridge = fit_ridge(unit_length(np.vstack([vectors, *names.values()])), targets, folds, seed)

    held = targets[[row for fold in folds for row in fold]]
    truth, outside, sizes = held[:, :-1], held[:, -1] == 1, targets[:, :-1].sum(axis=0)
    boosts = np.sqrt(1 + _FEW_EXAMPLES / sizes)
    scores = ridge.held_scores[:, :-1] * boosts
    slope, offset = calibrate(scores[~outside], truth[~outside], multi_label)
    offsets = np.full(len(labels), offset)
    if not multi_label:
        offsets -= _BALANCE * np.log(sizes / sizes.mean())
    logits = slope * scores + offsets

    near = nearness(ridge.held_nearest, ridge.held_scores[:, -1])
    familiarity = by_nearness(logits[~outside], near[~outside], multi_label)
    recall = None
    if familiarity is None:
        notes.append(
            f"It takes {FEWEST_HELD_OUT} cross-validated texts to tell when one is out of scope, "
            "so this file cannot."
        )
    elif outside.any():
        shares = Scale(familiarity, multi_label).share(logits[outside], near[outside])
        recall = float((shares < MIN_FAMILIARITY).mean())

    counts = Counter(name for answer in labelled_rows.answers for name in answer or ())
    report = FitReport(
        problem="multi_label" if multi_label else "single_label",
        texts=len(vectors),
        labels={label: counts[label] for label in labels},
        **held_out_scores(logits[~outside], truth[~outside], labels, multi_label),
        out_of_scope_recall=recall,
        penalty=ridge.penalty,
        notes=tuple(notes),
    )
    return Fitted(_tensors(ridge, slope * boosts, offsets), familiarity, report)


def _targets(answers: list[frozenset[str] | None], labels: tuple[str, ...]) -> Array:
    """A column for each label, and a last one for being out of scope."""
    columns = {label: at for at, label in enumerate(labels)}
    targets = np.zeros((len(answers), len(labels) + 1), np.float32)
    for row, answer in zip(targets, answers, strict=True):
        row[[-1] if answer is None else [columns[name] for name in answer]] = 1
    return targets


def _folds(targets: Array, texts: int, multi_label: bool) -> list[Array]:
    """Each has a like share of every label. Nothing could teach the only example of a label."""
    alone = targets[:texts, targets.sum(axis=0) == 1].any(axis=1)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(multi_label | ~alone))
    rows = rows[np.argsort(targets[rows].argmax(axis=1), kind="stable")]
    count = min(len(rows), 10 if len(rows) <= _FEW_ROWS else 5)
    folds = [rows[first::count] for first in range(count)]
    return folds[: math.ceil(count * _ENOUGH_CROSS_VALIDATED / max(len(rows), 1))]


def _tensors(ridge: Ridge, slopes: Array, offsets: Array) -> dict[str, Array]:
    tensors = {
        "head.anchors.weight": ridge.sharpness * ridge.anchors.T,
        "head.anchors.bias": np.full(len(ridge.anchors), -ridge.sharpness),
        "head.output.weight": ridge.weights[:, :-1] * slopes,
        "head.output.bias": offsets,
        "head.outside.weight": ridge.weights[:, -1:],
        "head.outside.bias": np.zeros(1),
    }
    return {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in tensors.items()}
