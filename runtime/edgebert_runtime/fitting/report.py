"""What `fit` found, by cross-validation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edgebert_runtime.format.spec import Array

_CONFUSIONS_KEPT = 20


@dataclass(frozen=True)
class Confusion:
    """`count` texts of `label` were given `predicted` in its place."""

    label: str
    predicted: str
    count: int


@dataclass(frozen=True)
class FitReport:
    """The scores are cross-validated fractions, and None where there is nothing to score.

    With several labels a text, `accuracy` counts exactly right sets, and `f1` is the micro F1.
    """

    problem: str
    texts: int
    labels: dict[str, int]  # how many texts each has
    cross_validated_texts: int
    accuracy: float | None
    f1: float | None
    recalls: dict[str, float]  # of each label that was cross-validated
    confusions: tuple[Confusion, ...]
    out_of_scope_recall: float | None
    penalty: float
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def held_out_scores(
    logits: Array, truth: Array, labels: Sequence[str], several: bool
) -> dict[str, Any]:
    right = truth.astype(bool)
    given = logits >= 0 if several else np.arange(len(labels)) == logits.argmax(axis=1)[:, None]
    confusions = Counter(
        (labels[int(missed)], labels[int(spurious)])
        for wanted, found in zip(right, given, strict=True)
        for missed in np.flatnonzero(wanted & ~found)
        for spurious in np.flatnonzero(found & ~wanted)
    ).most_common(_CONFUSIONS_KEPT)
    either = int(right.sum() + given.sum())
    return {
        "cross_validated_texts": len(truth),
        "accuracy": float((right == given).all(axis=1).mean()) if len(truth) else None,
        "f1": 2 * int((right & given).sum()) / either if several and either else None,
        "recalls": {
            label: float(given[right[:, at], at].mean())
            for at, label in enumerate(labels)
            if right[:, at].any()
        },
        "confusions": tuple(Confusion(*pair, count) for pair, count in confusions),
    }
