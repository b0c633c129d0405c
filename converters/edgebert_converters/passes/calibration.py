"""Measure what flows into each matrix of the float model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import batches
from edgebert_runtime.format.spec import Array, Ids, Network
from edgebert_runtime.progress import tracked


@dataclass
class Channels:
    """Running statistics for each input channel of one matrix."""

    count: int
    total: Array
    squares: Array
    low: Array
    high: Array

    @classmethod
    def empty(cls, width: int) -> "Channels":
        infinite = np.full(width, np.inf)
        return cls(0, np.zeros(width), np.zeros(width), infinite, -infinite)

    def add(self, x: Array) -> None:
        self.count += len(x)
        self.total += x.sum(axis=0)
        self.squares += np.square(x).sum(axis=0)
        self.low = np.minimum(self.low, x.min(axis=0))
        self.high = np.maximum(self.high, x.max(axis=0))

    @property
    def mean(self) -> Array:
        return self.total / self.count


Statistics = dict[str, Channels]


class _Observer(NumpyOperations):
    def __init__(self, network: Network, ids: Ids, type_ids: Ids, statistics: Statistics) -> None:
        super().__init__(network, ids, type_ids)
        self._statistics = statistics

    def product(self, x: Array, name: str) -> Array:
        if name not in self._statistics:
            self._statistics[name] = Channels.empty(x.shape[1])
        self._statistics[name].add(x)
        return super().product(x, name)


def collect_statistics(network: Network, rows: Sequence[Row]) -> Statistics:
    statistics: Statistics = {}
    for _, ids, type_ids in tracked([*batches(rows)], "Calibrating"):
        forward(_Observer(network, ids, type_ids, statistics), network)
    return statistics
