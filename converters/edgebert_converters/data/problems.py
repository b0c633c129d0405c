"""Whether a file gives each text one label, several, or an amount."""

import re
from collections.abc import Sequence
from dataclasses import replace

from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Problem

from .example import Example

_SEPARATOR = re.compile("[,;|]")
_FRACTION = re.compile(r"[+\-−]?\d*\.\d*[1-9]\d*(?:[eE][+-]?\d+)?")


def with_labels_for(problem: str, examples: Sequence[Example]) -> list[Example]:
    """Each with a tuple of labels for "multi_label", and else with just one."""
    if problem == "multi_label":
        return _with_label_lists(examples)
    return [replace(example, label=_only_label(example)) for example in examples]


def tell_problem(examples: Sequence[Example]) -> Problem:
    if any(isinstance(example.label, tuple) and len(example.label) != 1 for example in examples):
        return "multi_label"
    cells = {label for example in examples for label in labels_of(example)}
    if any(map(_FRACTION.fullmatch, cells)) and not any(re.search("[a-df-z]", c) for c in cells):
        return "regression"
    for cell in sorted(cells):
        if _SEPARATOR.search(cell) and cells.intersection(_parts(cell)):
            raise InputError(
                f"The label {cell[:60]!r} may be one name, a list of several or a number. Say "
                "which with --problem single_label, multi_label or regression."
            )
    return "single_label"


def labels_of(example: Example) -> tuple[str, ...]:
    return (example.label,) if isinstance(example.label, str) else example.label or ()


def _only_label(example: Example) -> str:
    labels = labels_of(example)
    if len(labels) != 1:
        raise InputError(
            f"Line {example.line} has {len(labels) or 'no'} labels. Give it one, remove the row, "
            "or give --problem multi_label if a text may have any number."
        )
    return labels[0]


def _parts(cell: str) -> tuple[str, ...]:
    parts = (part.strip().strip("'\"") for part in _SEPARATOR.split(cell.strip("[]")))
    return tuple(filter(None, parts))


def _with_label_lists(examples: Sequence[Example]) -> list[Example]:
    lists = [_parts(e.label) if isinstance(e.label, str) else e.label or () for e in examples]
    are_flags = all(label in ("0", "1", "0.0", "1.0") for labels in lists for label in labels)
    if are_flags and len(set(map(len, lists))) == 1:
        names = [f"LABEL_{at}" for at in range(len(lists[0]))]
        lists = [
            tuple(name for name, flag in zip(names, flags, strict=True) if float(flag))
            for flags in lists
        ]
    return [replace(example, label=labels) for example, labels in zip(examples, lists, strict=True)]
