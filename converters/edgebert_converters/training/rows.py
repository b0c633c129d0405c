"""Turn examples into what the training loop reads: token ids, and targets for some tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.data import Example
from edgebert_converters.targets.rows import Taught, TrainingRow
from edgebert_converters.tasks import TASKS
from edgebert_converters.training.states import placed_rows, states_at
from edgebert_converters.verify.samples import encode
from edgebert_runtime.engines.base import Row
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.tokenizer import Tokenizer


def training_rows(student: Checkpoint, taught: Sequence[Taught]) -> list[TrainingRow]:
    spec, tokenizer = student.network.spec, student.tokenizer
    task = TASKS[spec.head.task]
    assert task.training_rows
    made = task.training_rows(task.model.without_engine(student.network, tokenizer), taught)
    rows: list[TrainingRow] = []
    for (example, output), own in zip(taught, made, strict=True):
        if output and output.states:
            placed = zip(own, placed_rows(spec, tokenizer, example), strict=False)
            own = [row._replace(states=states_at(output.states, tokens)) for row, tokens in placed]
        rows += own
    return rows


def rows_of(
    examples: Iterable[Example], tokenizer: Tokenizer, limit: int, tokens: int
) -> list[Row]:
    """The first examples, up to about so many tokens."""
    rows = []
    for example in examples:
        rows.append(encode(tokenizer, example.text, example.pair, limit))
        tokens -= len(rows[-1].ids)
        if tokens <= 0:
            break
    return rows


class Scaler(NamedTuple):
    """Regression is learned in standard deviations, so that one learning rate fits any scale."""

    mean: Array
    deviation: Array

    @classmethod
    def of(cls, rows: Sequence[TrainingRow]) -> "Scaler":
        sides = [side for row in rows for side in (row.teacher, row.gold)]
        values = np.concatenate([side for side in sides if side is not None])
        deviation = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(deviation > 0, deviation, np.float32(1)))

    def standard(self, row: TrainingRow) -> TrainingRow:
        teacher, gold = (
            None if side is None else (side - self.mean) / self.deviation
            for side in (row.teacher, row.gold)
        )
        return row._replace(teacher=teacher, gold=gold)

    def restored(self, network: Network) -> Network:
        weights = dict(network.weights)
        weights["head.output.weight"] = weights["head.output.weight"] * self.deviation
        weights["head.output.bias"] = weights["head.output.bias"] * self.deviation + self.mean
        return replace(network, weights=weights)
