"""Run a model file with NumPy alone."""

from collections.abc import Sequence

import numpy as np

from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.base import CpuEngine, Hardware, Row, cpu_name
from edgebert_runtime.engines.batching import batches, run_batches
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Ids


class NumpyEngine(CpuEngine):
    name = "numpy"
    survives_fork = True

    def __init__(self, file: ModelFile, threads: int | None = None) -> None:
        self._network = file.in_memory().network()

    @staticmethod
    def find() -> Hardware:
        return Hardware(cpu_name(), np.__version__)

    def run(self, rows: Sequence[Row]) -> list[Array]:
        return run_batches(self._forward, batches(rows))

    def _forward(self, ids: Ids, type_ids: Ids) -> Array:
        return forward(NumpyOperations(self._network, ids, type_ids), self._network)
