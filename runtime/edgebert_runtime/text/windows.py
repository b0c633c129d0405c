"""Read text of any length in bounded parts, so that time is linear and memory stays flat."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from edgebert_runtime.errors import InputError

MAX_CHARACTERS = 100_000_000
PART_CHARACTERS = 20_000

# Where a part may end, best first. Byte-level BPE has tokens for runs of whitespace, so a run
# is kept whole, but for the last space, which goes with the next word anyway.
_CUTS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (r".*\S(?= )", r".+(?= \S)", r".*\S(?=[\n\r\t\u3000])")
]

Item = TypeVar("Item")


def text_parts(text: str) -> Iterator[tuple[int, str]]:
    """Each part and where it starts. A part ends before a space, if it holds any."""
    check_text(text)
    return _parts(text)


def check_text(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"Text must be a str, not {type(text).__name__}. Convert it first.")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"A text may hold {MAX_CHARACTERS:,} characters. Split it first.")


def _parts(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while len(text) - start > PART_CHARACTERS:
        end = start + PART_CHARACTERS
        for cut in _CUTS:
            if found := cut.match(text, start, end):
                end = found.end()
                break
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def sliding_windows(
    parts: Iterable[list[Item]], size: int, *, margin: int | None = None, fill_last: bool = True
) -> Iterator[tuple[list[Item], slice]]:
    """Overlapping windows over the joined parts, each with the slice whose answers to keep.

    Every item is kept exactly once, with `margin` items of context on both sides where it has
    any. With `fill_last`, the last window reaches back until it is as full as the others.
    """
    margin = size // 8 if margin is None else margin
    items: list[Item] = []
    kept = 0
    for part in parts:
        items += part
        while len(items) > (start := max(0, kept - margin)) + size:
            yield items[start : start + size], slice(kept - start, size - margin)
            kept = start + size - margin
        done = max(0, len(items) - size) if fill_last else start
        del items[:done]
        kept -= done
    yield items, slice(kept, len(items))
