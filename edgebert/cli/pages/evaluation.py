"""The page of `eval --report`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise, product
from operator import itemgetter
from typing import Any

from edgebert.cli.pages import render
from edgebert.cli.pages.axes import Axis
from edgebert_converters.scoring.outcomes import (
    Labelled,
    Outcome,
    Tagged,
    coverage,
    mistakes,
    span_of,
)

_THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_MOST_POINTS = 200


def render_page(
    model: str,
    data: str,
    scores: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    multi_label: bool = False,
) -> str:
    texts = [one for one in outcomes if isinstance(one, Labelled)]
    sentences = [one for one in outcomes if isinstance(one, Tagged)]
    judged = [(one.confidence, one.is_right) for one in texts if one.is_inside]
    judged += [(e.score, span_of(e) in one.expected) for one in sentences for e in one.found]
    curve = _curve(judged)
    lowest = min((right for _, right in curve), default=1)
    return render(
        "evaluation.html",
        model=model,
        data=data,
        scores=scores,
        is_tagger=bool(sentences),
        multi_label=multi_label,
        curve=curve[:: -math.ceil(len(curve) / _MOST_POINTS) or 1],
        axes=(_shares_from(0), _shares_from(min(math.floor(lowest * 20) / 20, 0.95))),
        thresholds=[(at, *coverage(judged, at)) for at in _THRESHOLDS if judged],
        confusions=_confusions(mistakes(texts)),
        sentences=[(one.example.line, _marked(one)) for one in mistakes(sentences)],
        percent=lambda share: "undefined" if share is None else f"{share:.1%}",
    )


def _curve(judged: Sequence[tuple[float, bool]]) -> list[tuple[float, float]]:
    """Equal confidences count together, since no threshold parts them."""
    points, kept, right = [], 0, 0
    for _, tied in groupby(sorted(judged, reverse=True), key=itemgetter(0)):
        for _, is_right in tied:
            kept, right = kept + 1, right + is_right
        points.append((kept / len(judged), right / kept))
    return points


def _shares_from(low: float) -> Axis:
    return Axis([low + (1 - low) * step / 5 for step in range(6)], number_format=".0%")


def _confusions(wrong: Iterable[Labelled]) -> list[tuple[tuple[str, str], list[Labelled]]]:
    """Each pair of an expected and a predicted label, with its texts. The commonest come first."""
    groups = defaultdict(list)
    for one in wrong:
        missed = [name for name in one.expected if name not in one.predicted]
        spurious = [name for name in one.predicted if name not in one.expected]
        for pair in product(missed or ["(no label)"], spurious or ["(no label)"]):
            groups[pair].append(one)
    return sorted(groups.items(), key=lambda item: -len(item[1]))


def _marked(one: Tagged) -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    """Pieces of the text, each with the kinds of mistake that it is in, and those that end there.

    Missed and spurious entities may overlap, so the text is cut at every end of either.
    """
    marks = [("missed", *span) for span in one.missed]
    marks += [("spurious", *span_of(entity)) for entity in one.spurious]
    cuts = {0, len(one.text), *(at for _, _, *ends in marks for at in ends)}
    for left, right in pairwise(sorted(cuts)):
        kinds = " ".join(kind for kind, _, start, end in marks if start <= left < end)
        ending = [(kind, label) for kind, label, _, end in marks if end == right]
        yield one.text[left:right], kinds, ending
