"""From JSON objects and strings to examples."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from edgebert_runtime.errors import InputError

from .cells import cell_text, row_example
from .columns import OPTION_LIST_NAMES, Columns, choose_columns, find_column, listed, normalize
from .example import Example, ReadOptions
from .squad import is_squad, squad_examples

Values = Iterable[tuple[int, Any]]  # each with its line

_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("nertags", "tags", "ner", "labels")
_ANNOTATION_KEYS = OPTION_LIST_NAMES.union(
    _WORD_KEYS, _TAG_KEYS, ("label", "answer", "answers", "spans", "entities", "annotations")
)


def json_examples(values: Values, options: ReadOptions, labelled: bool) -> Iterator[Example]:
    choose = functools.lru_cache(maxsize=64)(_columns)
    in_use: dict[str, str | None] = {}
    keys: tuple[str, ...] = ()
    for line, value in _records(iter(values), options):
        if is_squad(value):
            yield from squad_examples(value, line, options)
            continue
        record = {"text": value} if isinstance(value, str) else value
        try:
            if not isinstance(record, dict):
                raise InputError("Each JSON value must be an object or a string.")
            for_words = _options_for_words(record, options)
            chosen = choose(keys := tuple(record), for_words or options, labelled)
            _check_same_keys(keys, chosen, in_use)
        except InputError as error:
            raise InputError(f"Line {line}: {error}") from None
        make = _words_example if for_words else row_example
        yield make(list(record.values()), chosen, line, record)
    if keys and "label" not in in_use and (labelled or options.label_column):
        raise InputError(f"No object has a label. Give --label-column one of {listed(keys)}.")


def _records(values: Iterator[tuple[int, Any]], options: ReadOptions) -> Values:
    """The values themselves, or the items of the list that --records names, numbered from 1."""
    if (key := options.records) is not None:
        return enumerate(chain.from_iterable(_list_at(value, key) for _, value in values), 1)
    first = list(islice(values, 1))
    value = first[0][1] if first else {}
    keys = [key for key, items in _lists(value) if _may_be_records(key, items)]
    if keys and options.input_format != "jsonl" and not is_squad(value):
        first += islice(values, 1)
        if len(first) == 1 and normalize(options.text_column) not in map(normalize, value):
            raise InputError(
                f"The records may be the list under {listed(keys)}. Give --records that key, "
                "or give --text-column a key if the whole file is one record."
            )
    return chain(first, values)


def _lists(value: object, path: str = "") -> Iterator[tuple[str, list[object]]]:
    """The lists in an object and in its objects, each with its keys joined by dots."""
    for key, inner in value.items() if isinstance(value, dict) and len(path) < 200 else ():
        if isinstance(inner, list):
            yield path + key, inner
        yield from _lists(inner, f"{path}{key}.")


def _may_be_records(key: str, items: list[object]) -> bool:
    is_annotation = _ANNOTATION_KEYS.intersection(map(normalize, key.split(".")))
    return not is_annotation and any(isinstance(item, dict) or " " in str(item) for item in items)


def _list_at(value: object, key: str) -> list[object]:
    if key not in (lists := dict(_lists(value))):
        raise InputError(f"There is no list {key!r}. Give --records one of: {listed([*lists])}.")
    return lists[key]


def _columns(keys: tuple[str, ...], options: ReadOptions, labelled: bool) -> Columns:
    # In a partly labelled file, some objects lack the label's key.
    label = options.label_column
    if isinstance(label, str) and normalize(label) not in map(normalize, keys):
        return choose_columns(keys, replace(options, label_column=None), False)._replace(label=None)
    return choose_columns(keys, options, labelled)


def _check_same_keys(keys: tuple[str, ...], chosen: Columns, in_use: dict[str, str | None]) -> None:
    """An object that lacks its text must not be read by another of its keys instead."""
    for role, index in zip(chosen._fields, chosen, strict=True):
        key = None if index is None else normalize(keys[index])
        if (key or role != "label") and in_use.setdefault(role, key) != key:
            raise InputError(
                f"This object does not keep its {role} where earlier ones do. "
                f"Give all objects the same keys, or choose one with --{role}-column."
            )


def _options_for_words(record: dict[str, Any], options: ReadOptions) -> ReadOptions | None:
    """Options that name the words and tags, if this is a sentence that is split into words."""
    lists = {normalize(key): key for key, value in record.items() if isinstance(value, list)}
    tags = options.label_column or next((lists[key] for key in _TAG_KEYS if key in lists), None)
    words = next((lists[key] for key in _WORD_KEYS if key in lists), None)
    if (given := find_column(list(record), options.text_column, "--text-column")) is not None:
        words = list(record)[given]
    elif isinstance(record.get("text"), str) and normalize(tags) not in lists:
        return None
    is_split = words in lists.values()
    return replace(options, text_column=words, label_column=tags) if is_split else None


def _words_example(cells: list[Any], chosen: Columns, line: int, record: dict[str, Any]) -> Example:
    words = tuple(cell_text(word, line) for word in cells[chosen.text])
    cells[chosen.text] = " ".join(words)
    example = row_example(cells, chosen, line, record)
    if not isinstance(tags := example.label, tuple):
        return replace(example, words=words)
    if len(tags) != len(words) or not all(tags):
        raise InputError(
            f"Line {line} has {len(words)} word(s) but {sum(map(bool, tags))} tag(s). "
            "Give each word one tag, or choose the tags with --label-column."
        )
    return replace(example, label=None, words=words, tags=tags)
