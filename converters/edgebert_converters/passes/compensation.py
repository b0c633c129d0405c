"""Round each matrix row by row, and let later rows make up for the errors of earlier ones.

This is GPTQ's rounding. The errors then nearly cancel for inputs like the calibration's. It costs
time in the conversion, and none when the model runs.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edgebert_converters.passes.quantize import STEPS, Plan, quantize
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import batches
from edgebert_runtime.format.spec import Array, Ids, Network

_MOST_TOKENS = 3072
# Stands for the inputs that calibration did not see: this share of the mean square input, where
# there are as many tokens as channels, and less where there are more.
_DAMPING = 0.1
_ROWS_AT_ONCE = 64


class _Recorder(NumpyOperations):
    def __init__(
        self, network: Network, ids: Ids, type_ids: Ids, inputs: dict[str, list[Array]]
    ) -> None:
        super().__init__(network, ids, type_ids)
        self._inputs = inputs

    def product(self, x: Array, name: str) -> Array:
        self._inputs[name].append(x.copy())
        return super().product(x, name)


def compensated_matrices(network: Network, plan: Plan, rows: Sequence[Row]) -> dict[str, Array]:
    """The plan's int8 matrices, for the scales that `quantize` gives them."""
    lengths = np.cumsum([len(row.ids) for row in rows])
    inputs: dict[str, list[Array]] = defaultdict(list)
    for _, ids, type_ids in batches(rows[: max(1, int(np.searchsorted(lengths, _MOST_TOKENS)))]):
        forward(_Recorder(network, ids, type_ids, inputs), network)
    nearest, matrices = quantize(network, plan).weights, {}
    for name in [name for name in inputs if plan.get(name) == "int8"]:
        steps = network.weights[f"{name}.weight"] / nearest[f"{name}.scale"]
        matrices[name] = _round(steps, _feedback(inputs.pop(name)))
    return matrices


def _feedback(inputs: Sequence[Array]) -> Array:
    """At [i, j], for i < j: how much of row i's error row j takes on.

    In float64, so that the order of sums, which depends on BLAS's threads, cannot tip a weight.
    """
    stacked = np.concatenate(inputs)
    products = np.zeros((stacked.shape[1],) * 2)
    for start in range(0, len(stacked), _MOST_TOKENS):
        x = stacked[start : start + _MOST_TOKENS].astype(np.float64)
        products += x.T @ x
    products[np.diag_indices_from(products)] += _DAMPING * products.trace() / len(stacked) + 1e-12
    upper = np.linalg.cholesky(products[::-1, ::-1])[::-1, ::-1]
    feedback: Array = upper / upper.diagonal()
    return feedback


def _round(steps: Array, feedback: Array) -> Array:
    rounded, errors = np.empty(steps.shape, np.int8), np.empty(steps.shape)
    for start in range(0, len(steps), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        wanted = steps[block] + feedback[:start, block].T @ errors[:start]
        for at, row in enumerate(wanted, start):
            row = np.rint(row + feedback[start:at, at] @ errors[start:at]).clip(-STEPS, STEPS)
            if at % 2:  # each pair's sum must stay within what x86 without VNNI can hold
                first = rounded[at - 1].astype(np.float64)
                row = row.clip(-STEPS - 1 - first, STEPS + 1 - first)
            rounded[at], errors[at] = row, steps[at] - row
    return rounded
