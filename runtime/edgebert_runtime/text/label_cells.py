"""How labels are written in a cell. In the runtime, since `fit` reads rows in a frozen app too."""

import math
import re
from collections.abc import Callable, Sequence

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.head import Problem

Label = str | tuple[str, ...] | None  # one cell, a list of labels, or an empty cell

_FRACTION = re.compile(r"[+\-−]?\d*\.\d*[1-9]\d*(?:[eE][+-]?\d+)?")
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def parse_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def split_labels(cell: str, is_known: Callable[[str], object] | None = None) -> tuple[str, ...]:
    """The labels of a cell such as `a, b`, `a|b` or `['a', 'b']`.

    Trying one separator at a time keeps a known name such as "arts, crafts" whole.
    """
    if cell.startswith("[") and cell.endswith("]"):
        cell = cell[1:-1]
    for separators in ("|", ";", ",;|"):
        parts = (part.strip().strip("'\"") for part in re.split(f"[{separators}]", cell))
        labels = tuple(filter(None, parts))
        if is_known and all(map(is_known, labels)):
            break
    return labels


def flagged(labels: Sequence[str], names: Sequence[str]) -> tuple[str, ...] | None:
    """The names whose place holds a 1, if `labels` is a 0 or 1 for each name."""
    flags = list(map(parse_number, labels))
    if len(flags) != len(names) or not set(flags) <= {0, 1}:
        return None
    return tuple(name for name, flag in zip(names, flags, strict=True) if flag)


def as_tuple(label: Label) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label or ()


def problem_of(labels: Sequence[Label]) -> Problem:
    """Whether the rows give each text one label, several, or a regression target."""
    if any(isinstance(label, tuple) and len(label) != 1 for label in labels):
        return "multi_label"
    cells = {cell for label in labels for cell in as_tuple(label)}
    if any(map(_FRACTION.fullmatch, cells)) and not any(re.search("[a-df-z]", c) for c in cells):
        return "regression"
    for cell in sorted(cells):
        if re.search("[,;|]", cell) and cells.intersection(split_labels(cell)):
            raise InputError(
                f"The label {cell[:60]!r} may be one name, a list of several or a number. Say "
                f"which with {option('problem', 'single_label')}, multi_label or regression."
            )
    return "single_label"


def label_lists(labels: Sequence[Label]) -> list[tuple[str, ...]]:
    """The rows' labels for multi-label. Rows that are all a 0 or 1 for each label get LABEL_n."""
    lists = [split_labels(label) if isinstance(label, str) else label or () for label in labels]
    names = [f"LABEL_{at}" for at in range(max(map(len, lists), default=0))]
    chosen = [each for row in lists if (each := flagged(row, names)) is not None]
    return chosen if len(chosen) == len(lists) else lists
