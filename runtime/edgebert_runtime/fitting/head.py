"""From embedded texts and their labels to a head's tensors."""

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

_MOST_CROSS_VALIDATED = 4000
# Ridge shrinks the scores of a label that has few examples. Below about so many, they are raised.
_FEW_EXAMPLES = 10


class Fitted(NamedTuple):
    tensors: dict[str, Array]
    familiarity: Familiarity | None
    report: FitReport


def fit_head(
    labelled_rows: LabelledRows, vectors: Array, names: dict[str, Array], notes: list[str]
) -> Fitted:
    """`vectors` are the texts'. `names` holds that of each label whose name says something."""
    labels, several = labelled_rows.labels, labelled_rows.several
    answers = [*labelled_rows.answers, *(frozenset([name]) for name in names)]
    order = _stratified_order(answers)
    targets = _targets([answers[at] for at in order], labels)
    held = _held_out(targets, order < len(vectors), several)
    ridge = fit_ridge(unit_length(np.vstack([vectors, *names.values()]))[order], targets, held)

    truth, outside = targets[held, :-1], targets[held, -1] == 1
    boosts = np.sqrt(1 + _FEW_EXAMPLES / targets[:, :-1].sum(axis=0))
    scores = ridge.held_scores[:, :-1] * boosts
    slope, offset = calibrate(scores[~outside], truth[~outside], several)
    logits = slope * scores + offset

    near = nearness(ridge.held_nearest, ridge.held_scores[:, -1])
    familiarity = by_nearness(logits[~outside], near[~outside], several)
    recall = None
    if familiarity is None:
        notes.append(
            f"It takes {FEWEST_HELD_OUT} cross-validated texts to tell when one is out of scope, "
            "so this file cannot."
        )
    elif outside.any():
        shares = Scale(familiarity, several).share(logits[outside], near[outside])
        recall = float((shares < MIN_FAMILIARITY).mean())

    counts = Counter(name for answer in labelled_rows.answers for name in answer or ())
    report = FitReport(
        problem="multi_label" if several else "single_label",
        texts=len(vectors),
        labels={label: counts[label] for label in labels},
        **held_out_scores(logits[~outside], truth[~outside], labels, several),
        out_of_scope_recall=recall,
        penalty=ridge.penalty,
        notes=tuple(notes),
    )
    return Fitted(_tensors(ridge, slope * boosts, offset), familiarity, report)


def _stratified_order(answers: list[frozenset[str] | None]) -> Array:
    """A shuffled order that starts with a row of each label, so the rarest have anchors too."""
    shuffled, seen = np.random.default_rng(0).permutation(len(answers)), Counter[str | None]()
    turns = []
    for at in shuffled:
        names = answers[at] or [None]
        turns.append(min(seen[name] for name in names))
        seen.update(names)
    order: Array = shuffled[np.argsort(turns, kind="stable")]
    return order


def _targets(answers: list[frozenset[str] | None], labels: tuple[str, ...]) -> Array:
    """A column for each label, and a last one for being out of scope."""
    columns = {label: at for at, label in enumerate(labels)}
    targets = np.zeros((len(answers), len(labels) + 1), np.float32)
    for row, answer in zip(targets, answers, strict=True):
        row[[-1] if answer is None else [columns[name] for name in answer]] = 1
    return targets


def _held_out(targets: Array, is_text: Array, several: bool) -> Array:
    """The rows to cross-validate on. Nothing could teach the only example of a label."""
    alone = targets[:, targets.sum(axis=0) == 1].any(axis=1)
    rows = np.flatnonzero(is_text & (several | ~alone))
    return np.random.default_rng(0).permutation(rows)[:_MOST_CROSS_VALIDATED]


def _tensors(ridge: Ridge, slopes: Array, offset: float) -> dict[str, Array]:
    tensors = {
        "head.anchors.weight": ridge.sharpness * ridge.anchors.T,
        "head.anchors.bias": np.full(len(ridge.anchors), -ridge.sharpness),
        "head.output.weight": ridge.weights[:, :-1] * slopes,
        "head.output.bias": np.full(len(slopes), offset),
        "head.outside.weight": ridge.weights[:, -1:],
        "head.outside.bias": np.zeros(1),
    }
    return {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in tensors.items()}
