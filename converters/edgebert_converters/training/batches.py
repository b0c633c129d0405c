"""Shuffle rows into batches of similar length."""

import random
from collections.abc import Sequence

from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.training.options import BATCH_SIZES

_MOST_TOKENS = 4096  # bounds the memory that long texts take
_ENOUGH_TOKENS = 720  # to keep a CPU busy; beyond that, more steps teach more than larger ones


def plan_epoch(
    rows: Sequence[TrainingRow], batch_size: int | None, seed: str
) -> list[list[TrainingRow]]:
    """Batches of equal cost, which hold `batch_size` rows on average."""
    shuffler = random.Random(seed)
    mean_length = sum(len(row.input.ids) for row in rows) / len(rows)
    if batch_size is None:
        fewest, most = BATCH_SIZES
        batch_size = min(max(round(_ENOUGH_TOKENS / mean_length), fewest), most)
    room = min(batch_size * mean_length, _MOST_TOKENS)
    planned: list[list[TrainingRow]] = [[]]
    # Sorting a shuffled list gives other neighbours in each epoch, and the same number of batches.
    for row in sorted(shuffler.sample(rows, len(rows)), key=lambda x: len(x.input.ids)):
        if planned[-1] and (len(planned[-1]) + 1) * len(row.input.ids) > room:
            planned.append([])
        planned[-1].append(row)
    shuffler.shuffle(planned)
    return planned
