"""From entities marked by character offsets to words with a tag each."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.text.label_cells import parse_number
from edgebert_runtime.text.shapes import shape_of
from edgebert_runtime.text.written_words import WORD

from .columns import listed
from .example import Example
from .squad import nearest_occurrence


class Span(NamedTuple):
    start: int
    end: int
    label: str
    text: object = None  # if the file repeats it


def parse_span(item: object) -> Span | None:
    match item:
        case (
            [start, end, str(label)]
            | {"start_offset": start, "end_offset": end, "label": str(label)}
            | {"start": start, "end": end, "label": str(label)}
            | {"start": start, "end": end, "labels": [str(label), *_]}
        ) if place := _offsets(start, end):
            return Span(*place, label, item.get("text") if isinstance(item, dict) else None)
    return None


def _offsets(start: object, end: object) -> tuple[int, int] | None:
    """A file that went through a data frame or a spreadsheet may have 4.0 or "4" for 4."""
    match [parse_number(str(offset)) for offset in (start, end)]:
        case [float(first), float(past)] if first.is_integer() and past.is_integer():
            return int(first), int(past)
    return None


def utf16_votes(text: str, items: Sequence[object]) -> int | None:
    """How many more spans fit words if offsets count UTF-16 units. None if it changes no span."""
    if text.isascii() or max(text) <= "\uffff":
        return None
    spans = [span for span in map(parse_span, items) if span and not isinstance(span.text, str)]
    moved = [_from_utf16(span, text) for span in spans]
    if moved == spans:
        return None
    return sum(_fits(span, text) for span in moved) - sum(_fits(span, text) for span in spans)


def _from_utf16(span: Span, text: str) -> Span:
    units = text.encode("utf-16-le")
    if not 0 <= span.start <= span.end <= len(units) // 2:
        return span
    start, end = (len(units[: 2 * at].decode("utf-16-le", "ignore")) for at in span[:2])
    return span._replace(start=start, end=end)


def _fits(span: Span, text: str) -> bool:
    inside = text[span.start : span.end]
    cuts = (at > 0 and re.fullmatch(r"\w\w", text[at - 1 : at + 1]) for at in span[:2])
    return span.end <= len(text) and inside == inside.strip() and not any(cuts)


def with_spans(
    example: Example, items: Sequence[object], counts: Counter[str], in_utf16: bool = False
) -> Example:
    """The example with words and IOB2 tags. `counts` gains the spans that did not fit as given."""
    text = example.text
    spans = [_located(item, text, in_utf16) for item in items if not _is_rejected(item)]
    counts["span(s) were rejected or ignored, and are left out"] += len(items) - len(spans)
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if kept and span.start < kept[-1].end:
            counts["span(s) overlap an earlier or longer one, and are left out"] += 1
        else:
            kept.append(span)

    edges = [edge for span in kept for edge in (span.start, span.end)]
    places: list[tuple[int, int]] = []
    cutting: set[int] = set()
    for start, end in _word_places(example):
        inside = range(bisect_right(edges, start), bisect_left(edges, end))
        cutting.update(index // 2 for index in inside)
        places += pairwise(dict.fromkeys([start, *(edges[index] for index in inside), end]))
    counts["span(s) cut a word, which is split there"] += len(cutting)

    starts, tags = [start for start, _ in places], ["O"] * len(places)
    for span in kept:
        first, past = bisect_left(starts, span.start), bisect_left(starts, span.end)
        counts["span(s) hold no word, and are left out"] += first == past
        tags[first:past] = [f"{'BI'[at > first]}-{span.label}" for at in range(first, past)]
    words = tuple(text[start:end] for start, end in places)
    return replace(example, label=None, words=words, tags=tuple(tags))


def _is_rejected(item: object) -> bool:
    return isinstance(item, dict) and item.get("answer") in ("reject", "ignore")


def _located(item: object, text: str, in_utf16: bool) -> Span:
    if (span := parse_span(item)) is None:
        has = f" This one has {listed(list(map(str, item)))}." if isinstance(item, dict) else ""
        raise InputError(
            "A span needs the keys 'start' and 'end', with whole numbers, and 'label'."
            f"{has} Correct it, or remove it."
        )
    span = _from_utf16(span, text) if in_utf16 else span
    # Tools that count in UTF-16, or count CRLF as two, are off after an emoji or a line break.
    if isinstance(span.text, str) and text[span.start : span.end].strip() != span.text.strip():
        start = nearest_occurrence(span.text, text, span.start)
        span = span if start is None else Span(start, start + len(span.text), span.label)
    if not 0 <= span.start <= span.end <= len(text):
        raise InputError(
            f"The span {span.start}-{span.end} lies outside its text of {len(text)} characters. "
            f"Count offsets in characters from 0, or check {option('text_column')}."
        )
    return span


def _word_places(example: Example) -> list[tuple[int, int]]:
    """The tool's own tokens if they spell the text, else words as a tagger splits them."""
    text, tokens, places = example.text, example.columns.get("tokens"), []
    for token in tokens if isinstance(tokens, list) else ():
        match token:
            case {"start": start, "end": end} if place := _offsets(start, end):
                places.append(place)
    places = sorted((start, end) for start, end in places if text[start:end].strip())
    if "".join("".join(text[start:end] for start, end in places).split()) == "".join(text.split()):
        return places
    return [word.span() for word in WORD.finditer(shape_of(text))]
