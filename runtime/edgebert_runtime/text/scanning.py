"""Search a text of any length for patterns, in parts that overlap, so that memory stays flat."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from edgebert_runtime.text.cleaning import cleaned
from edgebert_runtime.text.layers import Marked
from edgebert_runtime.text.shapes import shape_of
from edgebert_runtime.text.windows import text_parts

# The context on each side of a part. A match that crosses a part's end is whole if it is shorter.
_MARGIN = 4096
# Word processors put these between a number's digits.
_DASHES = str.maketrans("\u2012\u2013\u2212", "---")


class Scan(NamedTuple):
    """A cleaned part of a text, with its margins."""

    text: str
    shape: str
    origins: Sequence[int]
    offset: int
    own: range  # the part itself, in the whole text

    def position(self, at: int) -> int:
        """An offset into this part, as one into the whole text."""
        return self.offset + self.origins[at]

    def placed(self, marks: Iterable[Marked]) -> Iterator[Marked]:
        """The marks with offsets into the whole text, less those that lie in the margins."""
        for mark in marks:
            start, end = self.position(mark.start), self.position(mark.end)
            if start < self.own.stop and end > self.own.start:
                yield mark._replace(start=start, end=end)


def scans(text: str) -> Iterator[Scan]:
    for start, part in text_parts(text):
        own, offset = range(start, start + len(part)), max(start - _MARGIN, 0)
        clean, origins = cleaned(text[offset : own.stop + _MARGIN], unwrap=False)
        shape = shape_of(clean.translate(_DASHES))
        yield Scan(clean, shape, origins or range(len(clean) + 1), offset, own)
