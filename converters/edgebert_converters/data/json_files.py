"""The records of JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

from .annotations import TOOL_KEYS
from .columns import OPTION_LIST_NAMES, TAG_NAMES, WORD_NAMES, listed, normalize
from .example import Record
from .label_studio import is_label_studio, is_short_form
from .squad import is_squad, squad_records

Values = Iterator[tuple[int, Any]]  # each with its line

STRING = r'"(?>[^"\\\n]++|\\.)*+"'
_UP_TO_LAST_COMMA = re.compile(rf'(?>(?>{STRING}|[^",\n])*+[,\n])*+')
_NOT_STRICT = re.compile(rf"({STRING})|(NaN|-?Infinity)|,(?=\s*\])")
_SENTENCE = re.compile(r"\s\w+[.?!]\s*$|^\s*(?:\S+\s+){5}\S")  # and so a second text, not a label
_MAX_DEPTH = 500
_OWN_LISTS = OPTION_LIST_NAMES.union(
    WORD_NAMES, TAG_NAMES, TOOL_KEYS, ("answer", "answers", "sents")
)


def json_records(pieces: Iterator[str], options: ReadOptions) -> Iterator[Record]:
    values = _values(pieces)
    if (key := options.records) is not None:
        items = chain.from_iterable(_list_at(value, key) for _, value in values)
        return value_records(enumerate(items, 1), options)
    first = [] if options.input_format == "jsonl" else list(islice(values, 2))
    only = first[0][1] if len(first) == 1 else None
    is_known = is_squad(only) or is_label_studio(only)
    if isinstance(only, dict) and not (is_known or is_short_form(only)):
        keys = [key for key, items in _lists(only) if _may_be_records(key, items)]
        if keys and normalize(options.text_column) not in map(normalize, only):
            raise InputError(
                f"The records may be the list under {listed(keys)}. Give {option('records')} that "
                f"key, or give {option('text_column')} a key if the whole file is one record."
            )
    return value_records(chain(first, values), options)


def value_records(
    values: Iterable[tuple[int, Any]], options: ReadOptions, kind: str = "json"
) -> Iterator[Record]:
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
            case list() if options.text_column is not None:
                yield Record(line, {str(at): cell for at, cell in enumerate(value, 1)}, kind)
            case [str(text), label] if not (isinstance(label, str) and _SENTENCE.search(label)):
                options.note("Each pair is read as a text and its label.", option("text_column"))
                yield Record(line, {"text": text, "label": label}, kind)
            case _:
                raise InputError(
                    f"Line {line} is not an object, a string or a [text, label] pair. For other "
                    f"lists, give {option('text_column')} and the other columns as numbers."
                )


def _values(pieces: Iterator[str]) -> Values:
    """The faster `json` reads for as long as each line is one record, and ijson reads the rest."""
    starts = enumerate((piece.lstrip("\ufeff \t\n") for piece in pieces), 1)
    filled = ((line, text) for line, text in starts if text)
    for count, (line, text) in enumerate(filled):
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            yield from _streamed(chain([text], pieces), line, in_array=not count and text[0] == "[")
            return
        if count or not isinstance(value, list):
            yield line, value
        elif second := next(filled, None):  # so the list is a record, and not the file's array
            yield line, value
            yield from _streamed(chain([second[1]], pieces), second[0], in_array=False)
            return
        else:
            yield from ((line, item) for item in value)


def _streamed(pieces: Iterator[str], line: int, in_array: bool) -> Values:
    import ijson  # type: ignore[import-untyped]

    # The compiled backends turn half of a surrogate pair into "?", and refuse long integers.
    backend, events = ijson.get_backend("python"), ijson.sendable_list()
    parser = backend.basic_parse_coro(events, multiple_values=not in_array, use_float=True)
    depth = -in_array  # the records are at depth 0
    try:
        for text in filter(None, _strict(pieces)):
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


def _strict(pieces: Iterator[str]) -> Iterator[str]:
    """ijson refuses the NaN that Python writes, and a comma that is typed after the last item."""
    mended = partial(_NOT_STRICT.sub, lambda found: "null" if found[2] else found[1] or "")
    rest = ""
    for piece in pieces:
        rest += piece
        # A long line comes in pieces, which may end inside a string.
        whole = None if piece.endswith("\n") else _UP_TO_LAST_COMMA.match(rest)
        end = whole.end() if whole else len(rest)
        ready, commas = re.subn(r",(?=\s*\Z)", "", rest[:end])  # what follows it is not yet known
        yield mended(ready)
        rest = "," * commas + rest[end:]
    yield mended(rest)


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
