"""Give a model text as its training data had it, and keep the way back to the caller's offsets."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from edgebert_runtime.text.sentences import LINE_BREAK
from edgebert_runtime.text.shapes import MARK, shape_of

# Composing takes time that grows with the square of a run of marks.
_CLUSTER = re.compile(rf".{MARK}{{0,30}}", re.DOTALL)
_GAP = re.compile(rf"(?! \S)(?:{LINE_BREAK.pattern}|\s)++")

# A stretch of a text, and what takes its place.
_Edit = tuple[int, int, str]


def cleaned(text: str, *, unwrap: bool) -> tuple[str, Sequence[int] | None]:
    """The text with composed accents and, with `unwrap`, single spaces for its white space.

    If that moves anything, the second result has the old offset of each new one.
    """
    origins: Sequence[int] | None = None
    if not unicodedata.is_normalized("NFC", text):
        text, origins = _edited(text, origins, _compositions(text))
    if unwrap and ("  " in text or not text.isprintable()):
        text, origins = _edited(text, origins, _gaps(text))
    return text, origins


def _compositions(text: str) -> Iterator[_Edit]:
    for cluster in _CLUSTER.finditer(shape_of(text)):
        start, end = cluster.span()
        if (composed := unicodedata.normalize("NFC", text[start:end])) != text[start:end]:
            yield start, end, composed


def _gaps(text: str) -> Iterator[_Edit]:
    for gap in _GAP.finditer(text):
        start, end = gap.span()
        hyphenated = start > 1 and text[start - 1] == "-" and text[start - 2].isalpha()
        yield start, end, "" if hyphenated and LINE_BREAK.search(gap[0]) else " "


def _edited(
    text: str, origins: Sequence[int] | None, edits: Iterable[_Edit]
) -> tuple[str, list[int]]:
    old = origins or range(len(text) + 1)
    parts: list[str] = []
    new: list[int] = []
    done = 0
    for start, end, replacement in edits:
        parts += text[done:start], replacement
        new += old[done:start]
        new += [old[start]] * len(replacement)
        done = end
    return "".join(parts) + text[done:], [*new, *old[done:]]
