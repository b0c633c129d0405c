"""Whether a file gives each text one label, several, or an amount."""

import re
from collections.abc import Sequence
from dataclasses import replace

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.spec import Problem
from edgebert_runtime.text.label_cells import flagged, split_labels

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
        if _SEPARATOR.search(cell) and cells.intersection(split_labels(cell)):
            raise InputError(
                f"The label {cell[:60]!r} may be one name, a list of several or a number. Say "
                f"which with {option('problem', 'single_label')}, multi_label or regression."
            )
    return "single_label"


def labels_of(example: Example) -> tuple[str, ...]:
    return (example.label,) if isinstance(example.label, str) else example.label or ()


def _only_label(example: Example) -> str:
    labels = labels_of(example)
    if len(labels) != 1:
        raise InputError(
            f"Line {example.line} has {len(labels) or 'no'} labels. Give it one, remove the row, "
            f"or give {option('problem', 'multi_label')} if a text may have any number."
        )
    return labels[0]


def _with_label_lists(examples: Sequence[Example]) -> list[Example]:
    lists = [split_labels(e.label) if isinstance(e.label, str) else e.label or () for e in examples]
    names = [f"LABEL_{at}" for at in range(max(map(len, lists), default=0))]
    chosen = [flagged(labels, names) for labels in lists]
    labels = lists if None in chosen else chosen
    return [replace(example, label=label) for example, label in zip(examples, labels, strict=True)]
