"""Extended grapheme clusters (Unicode annex 29), matched on one class letter per character."""

import re

from .characters import belongs
from .memo import Memo

_SINGLES = {0x0D: "r", 0x0A: "n", 0x200D: "z"}
_TABLES = {
    "CONTROL": "c",
    "PREPEND": "p",
    "LINKER": "k",
    "CONJUNCT_EXTEND": "e",
    "OTHER_EXTEND": "E",
    "SPACING_MARK": "s",
    "PICTOGRAPH": "x",
    "CONSONANT": "C",
    "JAMO_VOWEL": "V",
}
_CLUSTER = re.compile(
    r"""
    rn | [rnc]
    | p* (?: L* (?:V+|vV*|t) T* | L+ | T+   # Hangul: v and t are syllables of two and three jamo
           | RR                             # a flag
           | x (?:[eEk]*zx)*                # joined emoji
           | C (?:[ez]*k[ekz]*C)*           # an Indic conjunct
           | [^rnc]
         ) [eEkzs]*
    """,
    re.VERBOSE,
)
# Other clusters of several characters take at least six bytes.
_SHORT_CLUSTER_SIGN = re.compile("rn|[peEkzs]")


def _class_letter(code: int) -> str:
    if code in _SINGLES:
        return _SINGLES[code]
    if 0xAC00 <= code <= 0xD7A3:
        return "t" if (code - 0xAC00) % 28 else "v"
    if 0x1100 <= code <= 0x115F or 0xA960 <= code <= 0xA97C:
        return "L"
    if 0x11A8 <= code <= 0x11FF or 0xD7CB <= code <= 0xD7FB:
        return "T"
    if 0x1F1E6 <= code <= 0x1F1FF:
        return "R"
    return next((letter for table, letter in _TABLES.items() if belongs(code, table)), "o")


_CLASS_LETTERS = Memo(_class_letter)


def may_hold_short_clusters(text: str) -> bool:
    """False if no cluster of several characters can be under six bytes of UTF-8."""
    if text.isascii():
        return "\r\n" in text
    return _SHORT_CLUSTER_SIGN.search(text.translate(_CLASS_LETTERS)) is not None


def clusters(text: str) -> list[str]:
    matches = _CLUSTER.finditer(text.translate(_CLASS_LETTERS))
    return [text[match.start() : match.end()] for match in matches]
