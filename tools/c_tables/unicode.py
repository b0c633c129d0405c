"""What the C library knows of each character: Python's answers, and those of the tokenizer."""

import html
import html.entities
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from functools import partial
from itertools import accumulate
from typing import TypeVar

from edgebert_runtime.text import recasing, shapes
from edgebert_runtime.tokenizer import byte_level, characters, graphemes, unicode_tables
from tools.c_tables.writing import array, enum

Key = TypeVar("Key")

_HANGUL = range(0xAC00, 0xD7A4)  # C works these out
_ALL = range(0x110000)


def _in(table: str) -> Callable[[str], bool]:
    return lambda character: characters.belongs(ord(character), table)


def _changes(form: str) -> Callable[[str], bool]:
    return lambda character: not unicodedata.is_normalized(form, character)


def _is_newer(character: str) -> bool:
    """Whether the tokenizer's older Unicode lacks its decomposition or its combining class."""
    if _changes("NFKD")(character):
        assert _in("NFD")(character) == (_changes("NFD")(character) and _in("NFKD")(character))
        return not _in("NFKD")(character)
    return unicodedata.combining(character) != characters.combining_class(ord(character))


FLAGS: dict[str, Callable[[str], bool]] = {
    "IS_SPACE": str.isspace,
    "IS_ALPHA": str.isalpha,
    "IS_ALNUM": str.isalnum,
    "IS_DIGIT": str.isdigit,
    "IS_DECIMAL": str.isdecimal,
    "IS_LOWER": str.islower,
    "IS_UPPER": str.isupper,
    "IS_TITLE": lambda character: unicodedata.category(character) == "Lt",
    "IS_PRINTABLE": str.isprintable,
    "IS_PUNCTUATION": lambda character: unicodedata.category(character)[0] == "P",
    "ENDS_LINE": lambda character: character.splitlines() == [""],
    "FOLDS_TO_SEVERAL": lambda character: len(character.casefold()) > 1,
    "NFD_CHANGES": _changes("NFD"),
    "NFKD_CHANGES": _changes("NFKD"),
    "NFC_CHANGES": _changes("NFC"),
    "TOKENIZER_LACKS": _is_newer,
    "TOKENIZER_SPACE": characters.WHITESPACE.__contains__,
    **{
        f"TOKENIZER_{table}": _in(table)
        for table in ("UNCLEAN", "CHINESE", "PUNCTUATION", "WORD", "NONSPACING_MARK", "MARK")
    },
}


def flags() -> str:
    return enum({name: 1 << bit for bit, name in enumerate(FLAGS)})


def character_tables() -> list[str]:
    """A code point's top bits choose a page, its next ones a row, and its last ones a record."""
    records, by_code = _numbered(_records())
    rows, by_row = _numbered(_cut(by_code, 8))
    pages, by_page = _numbered(_cut(by_row, 64))
    assigned = [chr(code) for code in _ALL[:0x30000] if code not in _HANGUL]
    nfd, nfkd = (partial(unicodedata.normalize, form) for form in ("NFD", "NFKD"))
    return [
        f"// Unicode {unicodedata.unidata_version}. The first 128 records are those of ASCII.",
        array("Properties RECORDS", records),
        array("uint16_t RECORD_ROWS", (number for row in rows for number in row)),
        array("uint16_t RECORD_PAGES", (number for page in pages for number in page)),
        array("uint8_t RECORD_PAGE_OF", by_page),
        *_mapping("CANONICAL", {c: nfd(c) for c in assigned if nfd(c) != c}),
        *_mapping("COMPATIBLE", {c: nfkd(c) for c in assigned if nfkd(c) != nfd(c)}),
        *_mapping("FOLDS", {c: c.casefold() for c in assigned if len(c.casefold()) > 1}),
        array("uint64_t COMPOSITIONS", sorted(_compositions(assigned))),
    ]


def reference_tables() -> list[str]:
    """HTML's references that stand for one character."""
    named = {n[:-1]: c for n, c in html.entities.html5.items() if n[-1] == ";" and len(c) == 1}
    names = sorted(named)
    return [
        array("uint8_t REFERENCE_NAMES", "".join(names).encode()),
        array("uint32_t REFERENCE_ENTRIES", _entries(map(named.__getitem__, names), names)),
        array(
            "uint16_t LOW_REFERENCES", (ord(html.unescape(f"&#{n};") or "\0") for n in range(256))
        ),
    ]


def _records() -> Iterator[tuple[int, ...]]:
    """Past U+1FFFF, a record changes only with the category or at the edge of a table."""
    tables = (value for name, value in vars(unicode_tables).items() if name.isupper())
    edges = {int(number, 16) for table in tables for number in table.split()}
    last = ""
    for code in _ALL:
        category = unicodedata.category(chr(code))
        if code <= 0x20000 or code in edges or category != last:
            record, last = _record(code), category
        yield record


def _record(code: int) -> tuple[int, ...]:
    character = chr(code)
    folded = character.casefold()
    cases = (
        recasing.in_lower_case(character),
        recasing.in_upper_case(character),
        folded if len(folded) == 1 else character,
        characters.lowercase(code)[0],
    )
    letters = (shapes._shape, graphemes._class_letter, byte_level._ascii_stand_in)
    return (
        sum(holds(character) << bit for bit, holds in enumerate(FLAGS.values())),
        *(ord(other) - code for other in cases),
        *(ord(letter(code)) for letter in letters),
        unicodedata.combining(character),
        unicodedata.decimal(character, 0),
    )


def _numbered(items: Iterable[Key]) -> tuple[list[Key], list[int]]:
    """The distinct items, and each item's place among them."""
    numbers: dict[Key, int] = {}
    places = [numbers.setdefault(item, len(numbers)) for item in items]
    return list(numbers), places


def _cut(numbers: list[int], size: int) -> Iterator[tuple[int, ...]]:
    return (tuple(numbers[start : start + size]) for start in range(0, len(numbers), size))


def _entries(keys: Iterable[str], strings: Iterable[Sized]) -> Iterator[int]:
    """A code point in 18 bits, and in 14 where its string starts. One more ends the last."""
    for key, start in zip([*keys, "\0"], accumulate(map(len, strings), initial=0), strict=True):
        assert ord(key) < 1 << 18
        assert start < 1 << 14
        yield ord(key) << 14 | start


def _mapping(name: str, replacements: Mapping[str, str]) -> list[str]:
    encoded = [replacement.encode() for replacement in replacements.values()]
    return [
        array(f"uint32_t {name}_ENTRIES", _entries(replacements, encoded)),
        array(f"uint8_t {name}_UTF8", b"".join(encoded)),
    ]


def _compositions(assigned: list[str]) -> Iterator[int]:
    """Two code points and the one that they compose into, in 21 bits each."""
    for character in assigned:
        parts = unicodedata.decomposition(character).split()
        if len(parts) == 2 and parts[0][0] != "<" and unicodedata.is_normalized("NFC", character):
            yield int(parts[0], 16) << 42 | int(parts[1], 16) << 21 | ord(character)
