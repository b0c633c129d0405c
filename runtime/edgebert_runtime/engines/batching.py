"""Hand rows to an engine a few at a time, and batch them for engines that run a graph.

Only rows of equal length share a graph's batch. Padding would change the order of float sums in
attention, and quantizing magnifies that into answers that depend on their neighbours.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edgebert_runtime.engines.base import Row, Run
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.spec import Array, Ids

# Enough rows to keep the matrix kernels busy, few enough to stay in the cache.
TOKENS_PER_BATCH = 256
# How far a call reads ahead.
TOKENS_AT_ONCE = 32_768

Item = TypeVar("Item")


class NotFiniteError(DeviceError):
    def __init__(
        self, message: str = "It gave NaN or infinity. Try another device or engine."
    ) -> None:
        super().__init__(message)


class Batch(NamedTuple):
    positions: list[int]  # among the rows that it was made from
    ids: Ids
    type_ids: Ids


def batches(rows: Sequence[Row]) -> Iterator[Batch]:
    """Longest rows first."""
    by_length = defaultdict(list)
    for position, row in enumerate(rows):
        by_length[len(row.ids)].append(position)
    for length, positions in sorted(by_length.items(), reverse=True):
        size = max(1, TOKENS_PER_BATCH // length)
        for start in range(0, len(positions), size):
            chosen = positions[start : start + size]
            ids = np.array([rows[position].ids for position in chosen], np.int64)
            type_ids = np.array([rows[position].type_ids for position in chosen], np.int64)
            yield Batch(chosen, ids, type_ids)


def run_batches(graph: Callable[[Ids, Ids], Array], planned: Iterable[Batch]) -> list[Array]:
    """One output for each row, in the rows' order."""
    outputs: dict[int, Array] = {}
    for batch in planned:
        output = graph(batch.ids, batch.type_ids)
        if not np.isfinite(output).all():
            raise NotFiniteError
        outputs.update(zip(batch.positions, output, strict=True))
    return [outputs[position] for position in range(len(outputs))]


def run_lazily(
    run: Run,
    rows: Iterable[tuple[Row, Item]],
    tokens_at_once: int = TOKENS_AT_ONCE,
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
            yield from zip(run(group), items, strict=True)
            group, items, tokens = [], [], 0
    if group:
        yield from zip(run(group), items, strict=True)
