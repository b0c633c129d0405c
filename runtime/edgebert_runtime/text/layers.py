"""Combine the stretches of a text that several rules mark. A layer is in order, with no overlap."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Marked(NamedTuple):
    start: int
    end: int
    label: str
    score: float = 1.0


def merged(marks: Iterable[Marked]) -> list[Marked]:
    """One layer. Stretches that overlap become one, under the label with the highest score."""
    layer: list[Marked] = []
    for mark in sorted(marks):
        if layer and mark.start < (last := layer[-1]).end:
            surer = mark if mark.score > last.score else last
            layer[-1] = surer._replace(start=last.start, end=max(last.end, mark.end))
        else:
            layer.append(mark)
    return layer


def stacked(text: str, layers: Iterable[Sequence[Marked]]) -> list[Marked]:
    """One layer, in which an earlier layer covers a later one."""
    top: list[Marked] = []
    for layer in layers:
        top = sorted([*top, *uncovered(text, layer, top)])
    return top


def uncovered(text: str, layer: Iterable[Marked], cover: Sequence[Marked]) -> Iterator[Marked]:
    """What is left of a layer outside `cover`. A stretch that is cut loses its outer marks."""
    first = 0
    for mark in layer:
        while first < len(cover) and cover[first].end <= mark.start:
            first += 1
        at, start = first, mark.start
        while at < len(cover) and cover[at].start < mark.end:
            yield from _trimmed(text, mark, start, cover[at].start)
            at, start = at + 1, cover[at].end
        yield from [mark] if at == first else _trimmed(text, mark, start, mark.end)


def _trimmed(text: str, mark: Marked, start: int, end: int) -> Iterator[Marked]:
    """Only an end that was cut is trimmed, and an escaped line break counts as white space."""
    while mark.start < start < end and not text[start].isalnum():
        start += 2 if text.startswith(("\\n", "\\r", "\\t"), start) else 1
    while start < end < mark.end:
        if text.endswith(("\\n", "\\r", "\\t"), start, end):
            end -= 2
        elif text[end - 1].isalnum() or text[end - 1] == ";":  # which ends "&eacute;"
            break
        else:
            end -= 1
    if start < end:
        yield mark._replace(start=start, end=end)
