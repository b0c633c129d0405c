"""Puts annotations on their examples, where only the rest of the file tells what they mean."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from edgebert_runtime.errors import InputError

from .annotations import UNREADABLE, Spans
from .cells import cell_label, faults_in
from .example import Example
from .labelling_tools import is_doccano
from .spans import utf16_votes, with_spans

Draft = tuple[Example, object]  # an example, and the annotation that it has yet to get

_MAX_WAITING = 10_000
_SURE_OF_OFFSETS = 20
_UNMARKED = "row(s) have no span, and count as holding no entity. Remove any that nobody annotated"


def settled(
    drafts: Iterable[Draft], labelled: bool, counts: Counter[str], may_wait: bool
) -> Iterator[Example]:
    """`counts` gains what is left out. Without `may_wait`, only earlier rows have a say."""
    max_waiting = _MAX_WAITING if may_wait or labelled else 0
    kinds = _tallied(drafts, _spans_vote, 1, math.inf if labelled else max_waiting)
    drafts = (_with_empty_spans(draft) if tally > 0 else draft for draft, tally in kinds)
    for (example, annotation), utf16 in _tallied(
        drafts, _utf16_vote, _SURE_OF_OFFSETS, max_waiting
    ):
        try:
            with faults_in(f"Line {example.line}"):
                example = _with_annotation(example, annotation, counts, utf16 > 0)
        except InputError:
            if labelled:
                raise
            counts[f"row(s) {UNREADABLE}, so their labels are left out"] += 1
        yield example


def _tallied(
    drafts: Iterable[Draft], vote: Callable[[Draft], float | None], enough: int, max_waiting: float
) -> Iterator[tuple[Draft, float]]:
    """Each with the sum of the votes. One that votes, even 0, waits until there are enough."""
    waiting: list[Draft] = []
    tally = 0.0
    for draft in drafts:
        votes = vote(draft) if abs(tally) < enough else None
        if votes is None and not waiting:
            yield draft, tally
            continue
        waiting.append(draft)
        tally += votes or 0
        if abs(tally) >= enough or len(waiting) > max_waiting:
            yield from ((each, tally) for each in waiting)
            waiting = []
    yield from ((each, tally) for each in waiting)


def _is_empty(draft: Draft) -> bool:
    return draft[0].label == () or draft[1] == []


def _spans_vote(draft: Draft) -> float | None:
    """An empty list of labels means no entities, if the lists that are filled hold spans."""
    example, annotation = draft
    if isinstance(annotation, Spans) or example.tags is not None:
        return 1
    return 0 if _is_empty(draft) else -1 if example.label or isinstance(annotation, list) else None


def _with_empty_spans(draft: Draft) -> Draft:
    return (draft[0], Spans()) if _is_empty(draft) else draft


def _utf16_vote(draft: Draft) -> float | None:
    """doccano counts UTF-16 units, and other tools count characters in the same layout."""
    example, annotation = draft
    votes = utf16_votes(example.text, annotation) if isinstance(annotation, Spans) else None
    # Where words have no spaces between them, doccano's own key breaks the tie.
    return None if votes is None else votes + 0.01 * ("Comments" in example.columns)


def _with_annotation(
    example: Example, annotation: object, counts: Counter[str], in_utf16: bool
) -> Example:
    if isinstance(annotation, Spans):
        if not annotation and is_doccano(example.columns):  # which exports unannotated texts too
            counts[_UNMARKED] += 1
        return with_spans(example, annotation, counts, in_utf16)
    if isinstance(annotation, list):
        label = cell_label(annotation[0] if len(annotation) == 1 else annotation)
        return replace(example, label=label)
    return example
