"""How labels are written in a cell. In the runtime, since `fit` reads rows in a frozen app too."""

import math
import re
from collections.abc import Callable, Sequence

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
