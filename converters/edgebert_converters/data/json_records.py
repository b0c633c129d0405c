"""From JSON objects and strings to examples."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from edgebert_runtime.errors import InputError

from .cells import cell_text, row_example
from .columns import Columns, choose_columns, find_column, listed, plain_name
from .example import Example, ReadOptions
from .squad import is_squad, squad_examples

_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("nertags", "tags", "ner", "labels")


def json_examples(
    values: Iterable[tuple[int, object]], options: ReadOptions, labelled: bool
) -> Iterator[Example]:
    keys_in_use: dict[str, str | None] = {}
    first_keys: list[str] = []
    for line, value in values:
        if is_squad(value):
            yield from squad_examples(value, line, options)
            continue
        record = {"text": value} if isinstance(value, str) else value
        try:
            if not isinstance(record, dict):
                raise InputError("Each JSON value must be an object or a string.")
            keys = tuple(record)
            first_keys = first_keys or list(keys)
            _refuse_nested_data(record)
            word_key, tag_key = _word_and_tag_keys(record, options)
            if word_key is None:
                chosen = _columns(keys, options, labelled)
            else:
                for_words = replace(options, text_column=word_key, label_column=tag_key)
                chosen = _columns(keys, for_words, labelled)
            _check_same_keys(keys, chosen, keys_in_use)
        except InputError as error:
            raise InputError(f"Line {line}: {error}") from None
        if word_key is None:
            yield row_example(list(record.values()), chosen, line, record)
        else:
            yield _words_example(record, chosen, line)
    if first_keys and "label" not in keys_in_use and (labelled or options.label_column):
        raise InputError(
            f"No object has a label. Choose one of {listed(first_keys)} with --label-column."
        )


@functools.lru_cache(maxsize=64)
def _columns(keys: tuple[str, ...], options: ReadOptions, labelled: bool) -> Columns:
    # In a partly labelled file, some objects lack the label's key.
    label = options.label_column
    if isinstance(label, str) and plain_name(label) not in map(plain_name, keys):
        return replace(choose_columns(keys, replace(options, label_column=None), False), label=None)
    return choose_columns(keys, options, labelled)


def _check_same_keys(keys: tuple[str, ...], chosen: Columns, in_use: dict[str, str | None]) -> None:
    """An object that lacks its text must not be read by another of its keys instead."""
    for role, index in (("text", chosen.text), ("pair", chosen.pair), ("label", chosen.label)):
        if role == "label" and index is None:
            continue
        key = None if index is None else keys[index]
        earlier = in_use.setdefault(role, key)
        if key != earlier and plain_name(key) != plain_name(earlier):
            raise InputError(
                f"This object does not keep its {role} where earlier ones do. "
                f"Give all objects the same keys, or choose one with --{role}-column."
            )


def _refuse_nested_data(record: dict[str, Any]) -> None:
    data = record.get("data")
    if "text" not in record and isinstance(data, list) and data and isinstance(data[0], dict):
        raise InputError("The rows are nested under 'data'. Save that array as the whole file.")


def _word_and_tag_keys(
    record: dict[str, Any], options: ReadOptions
) -> tuple[str | None, str | int | None]:
    """The keys of a sentence that is already split into words; no word key for a plain text."""
    lists = {plain_name(key): key for key, value in record.items() if isinstance(value, list)}
    if not lists:
        return None, None
    tag_key = options.label_column or next((lists[key] for key in _TAG_KEYS if key in lists), None)
    keys = list(record)
    text = find_column(keys, options.text_column, "--text-column")
    if text is not None:
        return (keys[text] if isinstance(record[keys[text]], list) else None), tag_key
    if isinstance(record.get("text"), str) and plain_name(tag_key) not in lists:
        return None, None
    return next((lists[key] for key in _WORD_KEYS if key in lists), None), tag_key


def _words_example(record: dict[str, Any], chosen: Columns, line: int) -> Example:
    cells = list(record.values())
    words = tuple(cell_text(word, line) for word in cells[chosen.text])
    cells[chosen.text] = " ".join(words)
    example = replace(row_example(cells, chosen, line, record), words=words)
    if not isinstance(example.label, tuple):
        return example
    if len(example.label) != len(words) or not all(example.label):
        raise InputError(
            f"Line {line} has {len(words)} word(s) but {sum(map(bool, example.label))} tag(s). "
            "Give each word one tag, or choose the tags with --label-column."
        )
    return replace(example, label=None, tags=example.label)
