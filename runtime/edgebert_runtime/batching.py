"""Group inputs by length, run them, and hand the outputs back in input order.

Only inputs of equal length share a batch. Padding would change the order of float sums in
attention, and int8 rounding magnifies that into answers that depend on their neighbours.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edgebert_runtime.spec import Array, Ids

# Enough rows to keep the matrix kernels busy, few enough to keep memory flat.
TOKENS_PER_BATCH = 512
# How far a call reads ahead for rows of equal length.
TOKENS_AT_ONCE = 32_768

Run = Callable[[Ids, Ids], Array]
Item = TypeVar("Item")


class Row(NamedTuple):
    """One model input, special tokens included."""

    ids: list[int]
    type_ids: list[int]
    truncated: bool = False


def batches(rows: Sequence[Row]) -> Iterator[tuple[list[int], Ids, Ids]]:
    """Each batch's positions in `rows`, its ids and its segment ids, longest rows first."""
    by_length = defaultdict(list)
    for position, row in enumerate(rows):
        by_length[len(row.ids)].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, TOKENS_PER_BATCH // length)
        for start in range(0, len(positions), size):
            chosen = positions[start : start + size]
            ids = np.array([rows[position].ids for position in chosen], np.int64)
            type_ids = np.array([rows[position].type_ids for position in chosen], np.int64)
            yield chosen, ids, type_ids


def run_rows(run: Run, rows: Sequence[Row]) -> list[Array]:
    """One output for each row."""
    outputs: dict[int, Array] = {}
    for positions, ids, type_ids in batches(rows):
        outputs.update(zip(positions, run(ids, type_ids), strict=True))
    return [outputs[position] for position in range(len(rows))]


def run_lazily(
    run: Run, rows: Iterable[tuple[Row, Item]], tokens_at_once: int = TOKENS_AT_ONCE
) -> Iterator[tuple[Array, Item]]:
    """Each row's output with the item that came with the row, holding few rows at a time."""
    group: list[Row] = []
    items: list[Item] = []
    tokens = 0
    for row, item in rows:
        group.append(row)
        items.append(item)
        tokens += len(row.ids)
        if tokens >= tokens_at_once:
            yield from zip(run_rows(run, group), items, strict=True)
            group, items, tokens = [], [], 0
    yield from zip(run_rows(run, group), items, strict=True)
