"""The labels that a tool writes under one key: spans, categories or choices."""

from collections.abc import Sequence
from typing import Any

from edgebert_runtime.errors import InputError, option

from .columns import listed
from .example import Cells
from .spans import parse_span

_SPAN_KEYS = ("spans", "entities", "ents")
TOOL_KEYS = ("accept", "cats", *_SPAN_KEYS)


class Spans(list[Any]):
    """Entities by their offsets, each as its tool writes it."""


class Withheld(str):
    """Why a row's labels are not to be trusted."""


UNREADABLE = Withheld("have labels that cannot be read")


def is_annotation(key: str, value: object) -> bool:
    if isinstance(value, dict):
        # Parquet writes an empty object as one whose every field is null.
        is_filled = any(item is not None for item in value.values())
        return is_filled and key not in ("entities", "ents", "accept")
    is_own_list = key in ("accept", "cats") or (key in _SPAN_KEYS and objects_in(value) == value)
    return isinstance(value, list) and (is_own_list or any(map(_is_tools_item, value)))


def annotation_in(key: str, value: Any, cells: Cells) -> list[Any]:
    match value:
        case dict() if key == "spans":  # spaCy's groups of spans
            return Spans(span for group in value.values() for span in as_list(group))
        case [{"rating": number} | {"number": number}]:
            return [number]
        case {"choices": choices}:
            return choices if isinstance(choices, list) else [choices]
        case dict() if all(_is_share(score or 0) for score in value.values()):
            return [name for name, score in value.items() if score and score >= 0.5]
        case dict():
            flag = option("label_column")
            raise InputError(f"An object of labels must give each 0 to 1. Check {flag}.")
    if key in _SPAN_KEYS or any(map(_is_tools_item, value)):
        return Spans(value)
    # Prodigy's `accept` lists the ids of options, which may be mere numbers.
    options = objects_in(cells.get("options")) if key == "accept" else []
    names = {o["id"]: o.get("text") for o in options if isinstance(o.get("id"), int)}
    return [names.get(item) or item if isinstance(item, int) else item for item in value]


def refuse_several(keys: Sequence[str]) -> None:
    if len(keys) > 1:
        raise InputError(f"Labels are under {listed(keys)}. Choose with {option('label_column')}.")


def _is_tools_item(item: object) -> bool:
    return isinstance(item, dict) or parse_span(item) is not None


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects_in(value: object) -> list[Cells]:
    return [item for item in as_list(value) if isinstance(item, dict)]
