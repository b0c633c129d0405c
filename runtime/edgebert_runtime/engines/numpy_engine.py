"""Run a model file with NumPy alone."""

from edgebert_runtime.forward import forward
from edgebert_runtime.modelfile import ModelFile
from edgebert_runtime.numpy_ops import NumpyOperations
from edgebert_runtime.spec import Array, Ids


class NumpyEngine:
    name = "numpy"
    device = "cpu"

    def __init__(self, file: ModelFile) -> None:
        self._network = file.network()

    def run(self, ids: Ids, type_ids: Ids) -> Array:
        return forward(NumpyOperations(self._network, ids, type_ids), self._network)
