"""The patterns, word lists and thresholds that the C library shares with Python."""

import re
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any, get_args

from edgebert_runtime.engines import batching
from edgebert_runtime.engines.native import engine, library
from edgebert_runtime.tables import model as tables
from edgebert_runtime.tasks import example_passages, familiarity, fitted_head
from edgebert_runtime.tasks.tagging import (
    entities,
    names,
    readings,
    redaction,
    redactor,
    repeats,
)
from edgebert_runtime.tasks.tagging import windows as tag_windows
from edgebert_runtime.text import (
    abbreviations,
    addresses,
    cleaning,
    identifier_patterns,
    identifiers,
    recasing,
    scanning,
    sentences,
    shapes,
    windows,
    written_words,
)
from edgebert_runtime.tokenizer import byte_level, graphemes, memo, normalizers
from edgebert_runtime.version import __version__
from tools.c_tables.patterns import Compiler
from tools.c_tables.writing import array, enum, literal

# C knows each by its name here, without a leading underscore.
PATTERNS = {
    addresses: "_PARTICLE _NUMBER:HOUSE_NUMBER _NO_HOUSE _COUNTS _GAP:ADDRESS_GAP",
    cleaning: "_ESCAPE _VARIANT _WORD_BREAK _SYMBOL _CLUSTER _GAP",
    entities: "_SOLID _CLITIC",
    identifier_patterns: """NUMBER PLAIN_NUMBER BEFORE_AMOUNT AFTER_AMOUNT BETWEEN_AMOUNTS
        PHONE_FORM MAILBOX NO_NAME""",
    recasing: "_LETTERS",
    redaction: "_LINE_END",
    redactor: "_PLACEHOLDER _IN_A_COMPOUND",
    repeats: "_TOKEN _COMPOUND _PART _WORD:NAME_WORD _INSIDE_A_SENTENCE",
    sentences: "LINE_BREAK _END _NEXT_WORD _LAST_WORD _DOTTED _LINE _ITEM _STOP_IN_LINE",
    written_words: "WORD",
}
CONSTANTS = {
    addresses: "_POSTCODE_DIGITS",
    batching: "TOKENS_AT_ONCE",
    engine: "_TOKENS_PER_JOB _WIDTH_PER_THREAD _TOKENS_PER_THREAD",
    entities: "REDACTION_THRESHOLD _LEAST_SHARE",
    example_passages: "_MUCH_LONGER",
    familiarity: "MIN_FAMILIARITY _DECIMALS",
    fitted_head: "_NEAREST_WEIGHT _OUTSIDE_WEIGHT",
    identifiers: "_FEWEST_DIGITS _MOST_OF_AN_AMOUNT _PHONE_DIGITS _CARD_DIGITS _CONTEXT",
    memo: "LONGEST_KEY:LONGEST_RECASED",
    names: "_CERTAIN SURE _FAINT",
    readings: "_LONGEST_HEADLINE",
    redaction: "_SURER_THAN_A_LIST",
    redactor: "_LITERAL:LITERAL_TYPE _LONGEST_FULL_NAME",
    repeats: "_SHORTEST_SECRET _AFFIX_LENGTHS",
    scanning: "_MARGIN:SCAN_MARGIN",
    sentences: """SOFT_HYPHEN _BREAKS _WIDE_STOPS _SHORTEST_FULL_LINE _LONGEST_FULL_LINE
        _LONGEST_ABBREVIATION _LONGEST_NAME""",
    shapes: "SYMBOL",
    tables: "TABLES_VERSION",
    tag_windows: "SENTENCE_TOKENS",
    windows: "MAX_CHARACTERS PART_CHARACTERS",
}


def declarations(compiler: Compiler) -> Iterator[str]:
    """A pattern is the number of its first node."""
    starts = {f"RE_{name}": compiler.add(pattern) for name, pattern in _patterns().items()}
    starts["RE_GRAPHEME"] = compiler.add(graphemes._CLUSTER, gives_back=False)
    yield enum(starts, "Pattern")
    yield array("Pattern ADDRESS_SIGNS", map(compiler.add, addresses._SIGNS))
    yield array("Pattern PART_CUTS", map(compiler.add, windows._CUTS))
    replaced = map(re.compile, normalizers.REPLACE_PATTERNS.values())
    yield array("Pattern REPLACE_PATTERNS", map(compiler.add, replaced))
    around = [
        [compiler.add(re.compile(side)) for side in both] for both in redactor._AROUND_A_LABEL
    ]
    yield array("struct { Pattern before, after; } AROUND_A_LABEL", around)

    types = identifiers.TYPES
    yield enum({f"ID_{name}": at for at, name in enumerate([*types, "TYPES"])}, "Identifier")
    yield f"#define IDENTIFIER_NAMES {_strings(types)}\n"
    forms = [(types.index(name), compiler.add(form)) for name, form in identifier_patterns.PATTERNS]
    yield array("struct { Identifier type; Pattern pattern; } IDENTIFIER_FORMS", forms)

    yield "".join(f"#define {name} {value}\n" for name, value in _constants())


def _named(names_by_module: dict[ModuleType, str]) -> dict[str, Any]:
    """ "A:B" gives C the name B for Python's A."""
    return {
        name.rpartition(":")[2].lstrip("_"): getattr(module, name.partition(":")[0])
        for module, listed in names_by_module.items()
        for name in listed.split()
    }


def _patterns() -> dict[str, re.Pattern[str]]:
    kinds = {
        f"{kind.upper()}_TYPE": _any_of(f"(?i:{n})" for n, k in names._KINDS.items() if k == kind)
        for kind in get_args(addresses.Kind)[:2]
    }
    return {
        **_named(PATTERNS),
        **kinds,
        "BYTE_LEVEL_WORD": byte_level._ascii_words.__self__,
        "TITLE": _any_of(map(_as_is_among_reads, abbreviations.TITLES)),
        "ABBREVIATION": _any_of(map(_as_is_among_reads, abbreviations.ABBREVIATIONS)),
        "OPENER": _any_of(sentences._OPENERS),
        "PLAIN_WORD": _any_of(recasing._PLAIN_WORDS),
    }


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(words)), re.ASCII)


def _as_is_among_reads(word: str) -> str:
    return f"(?i:{word})" if word.istitle() else word


def _constants() -> Iterator[tuple[str, str]]:
    for name, value in _named(CONSTANTS).items():
        if isinstance(value, range):
            yield f"LEAST_{name}", literal(value.start)
            yield f"MOST_{name}", literal(value[-1])
        else:
            yield name, literal(ord(value) if isinstance(value, str) and len(value) == 1 else value)
    for spelling, powers in names._POWERS.items():
        yield f"{spelling.name}_POWERS", literal(powers)
    pairs = {"ESCAPED": cleaning._ESCAPED, "BRACKETS": entities._CLOSERS}
    pairs["DASHES"] = {chr(old): chr(new) for old, new in scanning._DASHES.items()}
    for name, mapping in pairs.items():
        yield f"{name}_FROM", literal("".join(mapping))
        yield f"{name}_TO", literal("".join(mapping.values()))
    yield "BYTE_LETTERS", literal(list(map(ord, byte_level.ALPHABET))).replace(",", ", ")
    yield "INSTRUCTION_SETS", _strings(library.SETS)
    yield "RELEASE", f'"{__version__}"'


def _strings(values: Iterable[str]) -> str:
    return "{" + ", ".join(f'"{value}"' for value in values) + "}"
