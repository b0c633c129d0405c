"""Group inputs by length, run them, and hand the outputs back in input order.

Only inputs of equal length share a batch. Padding would change the order of float sums in
attention, and int8 rounding magnifies that into answers that depend on their neighbours.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edgebert_runtime.side_by_side import for_each
from edgebert_runtime.spec import Array, Ids

# Enough rows to keep the matrix kernels busy, few enough to stay in the cache.
TOKENS_PER_BATCH = 256
# How far a call reads ahead for rows of equal length.
TOKENS_AT_ONCE = 32_768

Run = Callable[[Ids, Ids], Array]
Reduce = Callable[[Array], Array]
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


def run_rows(run: Run, rows: Sequence[Row], reduce: Reduce | None = None) -> list[Array]:
    """One output for each row. `reduce` shrinks each batch's output before it is kept.

    A `run` that has a `for_batches` method is asked how to run this many, and on how many threads.
    """
    if len(rows) == 1:  # planning would cost a small model a noticeable share of its time
        output = run(np.array([rows[0].ids], np.int64), np.array([rows[0].type_ids], np.int64))
        return [(reduce(output) if reduce else output)[0]]
    planned, threads = list(batches(rows)), 1
    if len(planned) > 1 and (for_batches := getattr(run, "for_batches", None)):
        run, threads = for_batches([ids.size for _, ids, _ in planned])
    outputs: dict[int, Array] = {}

    def run_batch(batch: tuple[list[int], Ids, Ids]) -> None:
        positions, ids, type_ids = batch
        output = run(ids, type_ids)
        outputs.update(zip(positions, reduce(output) if reduce else output, strict=True))

    for_each(run_batch, planned, threads)
    return [outputs[position] for position in range(len(rows))]


def run_lazily(
    run: Run,
    rows: Iterable[tuple[Row, Item]],
    tokens_at_once: int = TOKENS_AT_ONCE,
    reduce: Reduce | None = None,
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
            yield from zip(run_rows(run, group, reduce), items, strict=True)
            group, items, tokens = [], [], 0
    yield from zip(run_rows(run, group, reduce), items, strict=True)
