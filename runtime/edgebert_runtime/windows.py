"""Cut a run of tokens that is too long for the model into overlapping windows."""

from collections.abc import Iterator
from typing import NamedTuple


class Window(NamedTuple):
    """Tokens `start:end` are read; the answers for `keep_start:keep_end` are used."""

    start: int
    end: int
    keep_start: int
    keep_end: int


def windows(count: int, size: int) -> Iterator[Window]:
    """Each token is kept from exactly one window, with context on both sides where it has any.

    All windows are full, so they share batches and the last one does not lack context.
    """
    margin = size // 8
    kept = 0
    while True:
        start = max(0, min(kept - margin, count - size))
        end = min(start + size, count)
        keep_end = end if end == count else end - margin
        yield Window(start, end, kept, keep_end)
        if end == count:
            return
        kept = keep_end
