"""How far two models agree, from their readings of the same texts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from edgebert_converters.scoring.metrics import entity_scores
from edgebert_converters.scoring.readings import Answer, Reading, Text, read_choice
from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.reranker import relevance

Sides = Sequence[tuple[Reading, Reading]]  # the model that is taken as right comes first


@dataclass(frozen=True)
class Change:
    """A text whose answer differs. `before` is the float model's."""

    text: str
    pair: str | None
    before: tuple[str, ...]
    after: tuple[str, ...]
    undecided: bool


@dataclass(frozen=True)
class LabelAgreement:
    count: int  # how often the float model gave it
    agreement: float


@dataclass(frozen=True)
class Agreement:
    """`agreement` leaves out what the float model is undecided on; `raw_agreement` does not."""

    measure: str  # what it is of, such as "label", "entity", "ranking" or "cosine"
    agreement: float
    raw_agreement: float
    undecided: int = 0
    mean_probability_error: float | None = None
    max_probability_error: float | None = None
    labels: dict[str, LabelAgreement] = field(default_factory=dict)
    unseen_labels: tuple[str, ...] = ()
    changed: tuple[Change, ...] = ()


class Overlap(NamedTuple):
    share: float
    labels: dict[str, dict[str, Any]]


def overlap(sides: Sides) -> Overlap:
    """For models whose tokens or weights differ. No close call is excused.

    Answers give an F1, which with one answer a text is the share of equal ones. Vectors give their
    mean cosine, and values the share of their variance that the second model explains.
    """
    if all(before.answers is not None for before, _ in sides):
        found = [[_spans(one.answers or ()) for one in side] for side in zip(*sides, strict=True)]
        scores = entity_scores(*found)
        return Overlap(scores["f1"] if scores["labels"] else 1.0, scores["labels"])
    if (cosines := vector_cosines(sides)) is not None:
        return Overlap(float(cosines.mean()), {})
    before, after = stacked_outputs(sides)
    unexplained = np.square(after - before).mean() / max(np.var(before, axis=0).mean(), 1e-30)
    return Overlap(max(0.0, float(1 - unexplained)), {})


def of_answers(
    measure: str, sides: Sides, names: Sequence[str] = (), multi_label: bool = False
) -> Agreement:
    """The share of texts with equal answers. Among many labels, one close call excuses no other."""
    changed = tuple(
        Change(
            *before.input,
            shown(before.answers or ()),
            shown(after.answers or ()),
            undecided=all(map(before.doubts, {*(before.answers or ())} ^ {*(after.answers or ())})),
        )
        for before, after in sides
        if before.answers != after.answers
    )
    undecided = sum(bool(before.close_calls) for before, _ in sides)
    judged = len(sides) - (0 if multi_label else undecided)
    gaps = np.concatenate(
        [np.abs(np.subtract(a.probabilities, b.probabilities)).max(axis=-1) for a, b in sides]  # type: ignore[arg-type]
    )
    labels = overlap(sides).labels
    return Agreement(
        measure,
        agreement=share(judged - sum(not change.undecided for change in changed), judged),
        raw_agreement=share(len(sides) - len(changed), len(sides)),
        undecided=undecided,
        mean_probability_error=float(gaps.mean()) if len(gaps) else 0.0,
        max_probability_error=float(gaps.max(initial=0)),
        labels={
            name: LabelAgreement(labels[name]["support"], labels[name]["f1"])
            for name in names
            if name in labels
        },
        unseen_labels=tuple(name for name in names if not labels.get(name, {}).get("support")),
        changed=changed,
    )


def of_candidates(measure: str, sides: Sides, labels: Sequence[str], size: int | None) -> Agreement:
    """Which of a text's partners wins: in each group of `size` of them, or else among all."""
    groups = defaultdict(list)
    for both in sides:
        groups[both[0].input.text].append(both)

    def winner(candidates: Sequence[Reading]) -> Reading:
        scores = relevance(np.concatenate([one.output for one in candidates]), labels)
        names = [one.input.pair or "" for one in candidates]
        return read_choice(Text(candidates[0].input.text), scores, names)

    choices = [
        (winner([before for before, _ in chosen]), winner([after for _, after in chosen]))
        for group in groups.values()
        for chosen in combinations(group, size or max(len(group), 2))
    ]
    return of_answers(measure, choices) if choices else Agreement(measure, 1, 1)


def stacked_outputs(sides: Sides) -> tuple[Array, Array]:
    before, after = ([one.output for one in side] for side in zip(*sides, strict=True))
    return np.concatenate(before), np.concatenate(after)


def vector_cosines(sides: Sides) -> Array | None:
    if any(before.vector is None for before, _ in sides):
        return None
    return cosines(*(np.array([one.vector for one in side]) for side in zip(*sides, strict=True)))


def cosines(before: Array, after: Array) -> Array:
    found: Array = (unit_length(before) * unit_length(after)).sum(axis=1).clip(max=1)
    return found


def share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0


def shown(answers: Iterable[Answer]) -> tuple[str, ...]:
    ordered = sorted(answers, key=lambda answer: (answer.start, answer.end))
    return tuple(f"{a.text} ({a.label})" if a.text else a.label for a in ordered)


def _spans(answers: Iterable[Answer]) -> list[tuple[str, int, int]]:
    return [answer[:3] for answer in answers]
