"""The records of JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import ijson  # type: ignore[import-untyped]

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

from .columns import OPTION_LIST_NAMES, TAG_NAMES, WORD_NAMES, listed, normalize
from .example import Record
from .labelling_tools import TOOL_KEYS, is_label_studio
from .squad import is_squad, squad_records

Values = Iterator[tuple[int, Any]]  # each with its line

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_LAST_COMMA = re.compile(rf'(?:(?:{STRING}|[^",\n])*+[,\n])*+')
_NOT_A_NUMBER = re.compile(rf"({STRING})|NaN|-?Infinity")
_MAX_DEPTH = 500
_OWN_LISTS = OPTION_LIST_NAMES.union(
    WORD_NAMES, TAG_NAMES, TOOL_KEYS, ("answer", "answers", "sents")
)


def json_records(pieces: Iterator[str], options: ReadOptions) -> Iterator[Record]:
    values = _values(pieces)
    if (key := options.records) is not None:
        items = chain.from_iterable(_list_at(value, key) for _, value in values)
        return value_records(enumerate(items, 1))
    first = [] if options.input_format == "jsonl" else list(islice(values, 2))
    if len(first) == 1 and not (is_squad(only := first[0][1]) or is_label_studio(only)):
        keys = [key for key, items in _lists(only) if _may_be_records(key, items)]
        if keys and normalize(options.text_column) not in map(normalize, only):
            raise InputError(
                f"The records may be the list under {listed(keys)}. Give {option('records')} that "
                f"key, or give {option('text_column')} a key if the whole file is one record."
            )
    return value_records(chain(first, values))


def value_records(values: Iterable[tuple[int, Any]], kind: str = "json") -> Iterator[Record]:
    for line, value in values:
        match value:
            case dict() if is_squad(value):
                yield from squad_records(value, line)
            case dict():
                yield Record(line, value, kind)
            case str(text):
                yield Record(line, {"text": text}, kind)
            case [str(text), dict(labels)]:  # spaCy's training pairs
                yield Record(line, {**labels, "text": text}, kind)
            case _:
                raise InputError(f"Line {line}: Each JSON value must be an object or a string.")


def _values(pieces: Iterator[str]) -> Values:
    """The faster `json` reads for as long as each line is one record, and ijson reads the rest."""
    for line, piece in enumerate(pieces, 1):
        if text := piece.lstrip("\ufeff \t\n"):
            try:
                value = json.loads(text)
            except (ValueError, RecursionError):
                value = []
            if isinstance(value, list):
                yield from _streamed(chain([text], pieces), line, in_array=text[0] == "[")
                return
            yield line, value


def _streamed(pieces: Iterator[str], line: int, in_array: bool) -> Values:
    # The compiled backends turn half of a surrogate pair into "?", and refuse long integers.
    backend, events = ijson.get_backend("python"), ijson.sendable_list()
    parser = backend.basic_parse_coro(events, multiple_values=not in_array, use_float=True)
    depth = -in_array  # the records are at depth 0
    try:
        for text in filter(None, _without_nan(pieces)):
            parser.send(text.encode())
            for event, value in events:
                before, depth = depth, depth + event.startswith("start") - event.startswith("end")
                if depth > _MAX_DEPTH:
                    raise ValueError
                if min(before, depth) < 0:  # the array's own brackets
                    continue
                if before == 0:
                    builder, start = ijson.ObjectBuilder(), line
                builder.event(event, value)
                if depth == 0:
                    yield start, builder.value
            events.clear()
            line += text.endswith("\n")
        parser.close()
    except (ijson.JSONError, ValueError):  # their messages would quote the text
        raise InputError(
            f"Line {line} is not valid JSON, or is nested too deep. "
            f"Check it and {option('input_format')}."
        ) from None
    finally:
        with suppress(ijson.JSONError, ValueError):  # the caller may stop before the end
            parser.close()


def _without_nan(pieces: Iterator[str]) -> Iterator[str]:
    """Python writes a missing number as NaN, which ijson refuses, so it becomes null."""
    nulled, rest = partial(_NOT_A_NUMBER.sub, lambda found: found[1] or "null"), ""
    for piece in pieces:
        rest += piece
        # A long line comes in pieces, which may end inside a string.
        whole = None if piece.endswith("\n") else _UP_TO_LAST_COMMA.match(rest)
        end = whole.end() if whole else len(rest)
        yield nulled(rest[:end])
        rest = rest[end:]
    yield nulled(rest)


def _lists(value: object, path: str = "") -> Iterator[tuple[str, list[object]]]:
    """The lists in an object and in its objects, each with its keys joined by dots."""
    for key, inner in value.items() if isinstance(value, dict) and len(path) < 200 else ():
        if isinstance(inner, list):
            yield path + key, inner
        yield from _lists(inner, f"{path}{key}.")


def _may_be_records(key: str, items: list[object]) -> bool:
    is_own = _OWN_LISTS.intersection(map(normalize, key.split(".")))
    return not is_own and any(isinstance(item, dict) or " " in str(item) for item in items)


def _list_at(value: object, key: str) -> list[object]:
    if key not in (lists := dict(_lists(value))):
        raise InputError(
            f"There is no list {key!r}. Give {option('records')} one of: {listed([*lists])}."
        )
    return lists[key]
