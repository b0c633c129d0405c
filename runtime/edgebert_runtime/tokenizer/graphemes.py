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
_JOINING_CLASSES = "eEkzs"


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


def _width_letter(code: int) -> str:
    """m or M for a mark, o or O for the rest; capitals take three bytes or more."""
    kind = _CLASS_LETTERS[code]
    if kind == "p":
        return "m"
    letter = "m" if kind in _JOINING_CLASSES else "o"
    return letter if code < 0x800 else letter.upper()


_CLASS_LETTERS = Memo(_class_letter)
_WIDTH_LETTERS = Memo(_width_letter)


def may_hold_short_clusters(text: str) -> bool:
    """False if no cluster of several characters can be under six bytes of UTF-8."""
    if "\r\n" in text:
        return True
    widths = "" if text.isascii() else text.translate(_WIDTH_LETTERS)
    return "m" in widths or "oM" in widths


def clusters(text: str) -> list[str]:
    matches = _CLUSTER.finditer(text.translate(_CLASS_LETTERS))
    return [text[match.start() : match.end()] for match in matches]
