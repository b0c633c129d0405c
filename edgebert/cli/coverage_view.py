"""How accuracy rises as less confident answers are set aside: a plot and a table, in HTML."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from edgebert.benchmark.markup import Markup, element
from edgebert_converters.scoring.outcomes import coverage

Judged = Sequence[tuple[float, bool]]  # each answer's confidence, and whether it is right

_THRESHOLDS = (0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 400, 250, 44, 382, 10, 208
_MOST_POINTS = 200


def coverage_view(judged: Judged, what: str, measure: str) -> Iterator[Markup]:
    if not judged:
        yield element("p", f"There are no {what}.")
        return
    yield element(
        "p",
        f"Coverage is the share of the {what} whose confidence reaches the threshold.",
        class_="quiet",
    )
    marked = [(threshold, *coverage(judged, threshold)) for threshold in _THRESHOLDS]
    dots = [(share, right) for _, share, right in marked if right is not None]
    rows = (
        (f"{threshold:g}", percent(share), percent(right)) for threshold, share, right in marked
    )
    plot = element("figure", element("figcaption", measure), _plot(_curve(judged), dots, measure))
    yield element("div", plot, table(("Threshold", "Coverage", measure), rows), class_="plots")


def percent(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.1%}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    top = element("tr", *(element("th", name, scope="col") for name in header))
    lines = (
        element("tr", element("th", name, scope="row"), *(element("td", cell) for cell in cells))
        for name, *cells in rows
    )
    whole = element("table", element("thead", top), element("tbody", *lines))
    return element("div", whole, class_="scrolls")


def _curve(judged: Judged) -> list[tuple[float, float]]:
    """Equal confidences count together, since no threshold parts them."""
    points, kept, right = [], 0, 0
    for _, tied in groupby(sorted(judged, reverse=True), key=itemgetter(0)):
        for _, is_right in tied:
            kept, right = kept + 1, right + is_right
        points.append((kept / len(judged), right / kept))
    return points[:: -math.ceil(len(points) / _MOST_POINTS)]


def _plot(
    curve: Sequence[tuple[float, float]], dots: Sequence[tuple[float, float]], measure: str
) -> Markup:
    floor = min(math.floor(min(right for _, right in (*curve, *dots)) * 20) / 20, 0.95)

    def x(share: float) -> float:
        return _LEFT + share * (_RIGHT - _LEFT)

    def y(right: float) -> float:
        return _BOTTOM - (right - floor) / (1 - floor) * (_BOTTOM - _TOP)

    parts = [element("text", "Coverage", x=x(0.5), y=_HEIGHT - 6, class_="middle")]
    for step in range(6):
        level, share = floor + (1 - floor) * step / 5, step / 5
        parts += [
            element("line", x1=_LEFT, x2=_RIGHT, y1=y(level), y2=y(level), class_="grid"),
            element("text", f"{level:.0%}", x=_LEFT - 6, y=y(level) + 4, class_="end"),
            element("text", f"{share:.0%}", x=x(share), y=_BOTTOM + 18, class_="middle"),
        ]
    line = " ".join(f"{x(share):.1f},{y(right):.1f}" for share, right in curve)
    return element(
        "svg",
        *parts,
        element("polyline", points=line, class_="line"),
        *(element("circle", cx=x(share), cy=y(right), r=3) for share, right in dots),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        role="img",
        aria_label=f"{measure} against coverage",
        class_="colour0",
    )
