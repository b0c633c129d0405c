"""Give a model text as its training data had it, and keep the way back to the caller's offsets."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from edgebert_runtime.text.sentences import LINE_BREAK, SOFT_HYPHEN
from edgebert_runtime.text.shapes import INVISIBLE, MARK, SYMBOL, shape_of

_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "/": "/", "\\": "\\"}
_ESCAPE = re.compile(
    r"""
    \b[A-Za-z]:\\(?![nrt])[^\s"]*+  # a Windows path, where \n may start a folder's name
  | (?P<units> \\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2} | \\u[0-9a-fA-F]{4} )
  | \\(?P<letter> [nrt"'/\\] )
  | (?P<reference> &\#?\w{1,31}+; )
    """,
    re.VERBOSE | re.ASCII,
)
# Ligatures; full-width letters, digits and the signs of an address; "bold" and "italic" letters.
_VARIANT = re.compile("[\ufb00-\ufb06０-９Ａ-Ｚａ-ｚ＋－．／＠＿\U0001d400-\U0001d7ff]")
_WORD_BREAK = re.compile(f"{SOFT_HYPHEN}(?:{LINE_BREAK.pattern})?|[\u200b\u2060\ufeff]")
_SYMBOL = re.compile(f"{SYMBOL}[{MARK}{INVISIBLE}]*+")
# Composing takes time that grows with the square of a run of marks.
_CLUSTER = re.compile(rf".{MARK}{{0,30}}", re.DOTALL)
_GAP = re.compile(rf"(?! \S)(?>{LINE_BREAK.pattern}|\s)++")

# A stretch of a text, and what takes its place.
_Edit = tuple[int, int, str]


def cleaned(text: str, *, unwrap: bool) -> tuple[str, Sequence[int] | None]:
    """The text in its plainest spelling and, with `unwrap`, single spaces for its white space.

    If that moves anything, the second result has the old offset of each new one.
    """
    origins: Sequence[int] | None = None
    if "\\" in text or "&" in text:
        text, origins = _edited(text, origins, _escapes(text))
    if not text.isascii():
        for edits in (_variants, _compositions, _word_breaks, _touching_symbols):
            text, origins = _edited(text, origins, edits(text))
    if unwrap and ("  " in text or not text.isprintable()):
        text, origins = _edited(text, origins, _gaps(text))
    return text, origins


def _escapes(text: str) -> Iterator[_Edit]:
    """Backslash escapes as in JSON, and HTML's character references."""
    for escape in _ESCAPE.finditer(text):
        if escape["units"]:
            units = bytes.fromhex(escape["units"].replace("\\u", ""))
            yield *escape.span(), units.decode("utf-16-be", "replace")
        elif escape["letter"]:
            yield *escape.span(), _ESCAPED[escape["letter"]]
        elif escape["reference"] and len(character := html.unescape(escape[0])) == 1:
            yield *escape.span(), character


def _variants(text: str) -> Iterator[_Edit]:
    for variant in _VARIANT.finditer(text):
        yield *variant.span(), unicodedata.normalize("NFKC", variant[0])


def _compositions(text: str) -> Iterator[_Edit]:
    if unicodedata.is_normalized("NFC", text):
        return
    for cluster in _CLUSTER.finditer(shape_of(text)):
        start, end = cluster.span()
        if (composed := unicodedata.normalize("NFC", text[start:end])) != text[start:end]:
            yield start, end, composed


def _word_breaks(text: str) -> Iterator[_Edit]:
    """An invisible break inside a word is dropped. Before a capital, it stands for a space."""
    for found in _WORD_BREAK.finditer(text):
        start, end = found.span()
        around = shape_of(text[start - 1 : start] + text[end : end + 1])
        if len(around) == 2 and around.isascii() and around.isalnum():
            parts_words = not around[0].isupper() and around[1].isupper()
            yield start, end, " " if parts_words and found[0][0] != SOFT_HYPHEN else ""


def _touching_symbols(text: str) -> Iterator[_Edit]:
    """A space between a word and an emoji, since WordPiece makes one unknown token of the two."""
    shape = shape_of(text)
    for symbol in _SYMBOL.finditer(shape):
        start, end = symbol.span()
        if unicodedata.category(text[start])[0] != "P":
            for edge, neighbour in ((start, shape[start - 1 : start]), (end, shape[end : end + 1])):
                if neighbour.isalpha():
                    yield edge, edge, " "


def _gaps(text: str) -> Iterator[_Edit]:
    for gap in _GAP.finditer(text):
        start, end = gap.span()
        hyphenated = start > 1 and text[start - 1] == "-" and text[start - 2].isalpha()
        yield start, end, "" if hyphenated and LINE_BREAK.search(gap[0]) else " "


def _edited(
    text: str, origins: Sequence[int] | None, edits: Iterable[_Edit]
) -> tuple[str, Sequence[int] | None]:
    old = origins or range(len(text) + 1)
    parts: list[str] = []
    new: list[int] = []
    done = 0
    for start, end, replacement in edits:
        parts += text[done:start], replacement
        new += old[done:start]
        new += [old[start]] * len(replacement)
        done = end
    if not parts:
        return text, origins
    return "".join(parts) + text[done:], [*new, *old[done:]]
