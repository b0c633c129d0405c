"""Round each matrix row by row, and let later rows make up for the errors of earlier ones.

This is GPTQ's rounding. The errors then nearly cancel for inputs like the calibration's. It costs
time in the conversion, and none when the model runs.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from edgebert_converters.passes.quantize import STEPS, Plan, quantize
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import batches
from edgebert_runtime.format.spec import Array, Ids, Network
from edgebert_runtime.progress import tracked

_TOKENS_FOR_INT8 = 3072
_TOKENS_AT_ONCE = 2048
_ROWS_AT_ONCE = 64


class Inputs:
    """What entered one matrix, as the products of each two channels summed over the tokens.

    In float64, so that the order of sums, which depends on BLAS's threads, cannot tip a weight.
    """

    def __init__(self) -> None:
        self.tokens = 0
        self._waiting: list[Array] = []
        self._sums: Array = np.zeros(())

    def add(self, x: Array) -> None:
        self.tokens += len(x)
        self._waiting.append(x.copy())
        if sum(map(len, self._waiting)) >= _TOKENS_AT_ONCE:
            self.products()

    def products(self) -> Array:
        if self._waiting:
            x = np.concatenate(self._waiting, dtype=np.float64)
            self._sums, self._waiting = self._sums + x.T @ x, []
        return self._sums


class _Recorder(NumpyOperations):
    def __init__(
        self, network: Network, ids: Ids, type_ids: Ids, inputs: dict[str, Inputs]
    ) -> None:
        super().__init__(network, ids, type_ids)
        self._inputs = inputs

    def product(self, x: Array, name: str) -> Array:
        self._inputs[name].add(x)
        return super().product(x, name)


def leading_rows(rows: Sequence[Row], tokens: int, least: int = 1) -> Sequence[Row]:
    lengths = np.cumsum([len(row.ids) for row in rows])
    return rows[: max(least, int(np.searchsorted(lengths, tokens)))]


def record_inputs(network: Network, rows: Sequence[Row]) -> dict[str, Inputs]:
    inputs: dict[str, Inputs] = defaultdict(Inputs)
    for _, ids, type_ids in tracked([*batches(rows)], "Calibrating GPTQ"):
        forward(_Recorder(network, ids, type_ids, inputs), network)
    return dict(inputs)


def compensated_matrices(network: Network, plan: Plan, rows: Sequence[Row]) -> dict[str, Array]:
    """The plan's int8 matrices, for the scales that `quantize` gives them."""
    inputs = record_inputs(network, leading_rows(rows, _TOKENS_FOR_INT8))
    nearest, matrices = quantize(network, plan).weights, {}
    for name in tracked([name for name in inputs if plan.get(name) == "int8"], "Quantizing"):
        steps = network.weights[f"{name}.weight"] / nearest[f"{name}.scale"]
        order = np.arange(len(steps))
        feedback = feedback_of(inputs.pop(name), order, damping=0.1)
        matrices[name] = quantize_in_order(steps, order, feedback, nearest_int8)
    return matrices


def nearest_int8(_: int, wanted: Array, neighbour: Array | None) -> Array:
    row: Array = np.rint(wanted).clip(-STEPS, STEPS)
    return row if neighbour is None else row.clip(*pair_limits(neighbour))


def pair_limits(neighbour: Array) -> tuple[Array, Array]:
    """Each pair's sum must stay within what x86 without VNNI can hold."""
    return -STEPS - 1 - neighbour.astype(np.int16), STEPS + 1 - neighbour.astype(np.int16)


def feedback_of(inputs: Inputs, order: Array, damping: float) -> Array:
    """At [i, j], for i < j: how much of the error of the ith row in `order` the jth takes on.

    `damping` stands for the inputs that calibration did not see: that share of the mean square
    input where there are as many tokens as channels, and less where there are more.
    """
    products = inputs.products()[np.ix_(order[::-1], order[::-1])]
    products[np.diag_indices_from(products)] += damping * products.trace() / inputs.tokens + 1e-12
    upper = np.linalg.cholesky(products)[::-1, ::-1]
    feedback: Array = upper / upper.diagonal()
    return feedback


def quantize_in_order(
    matrix: Array,
    order: Array,
    feedback: Array,
    quantize_row: Callable[[int, Array, Array | None], Array],
) -> Array:
    """`quantize_row` gets a row's number, its wanted values, and its pair's other row if done."""
    rounded, errors = np.empty(matrix.shape, np.int8), np.empty(matrix.shape)
    done = set()
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        wanted = matrix[order[block]] + feedback[:start, block].T @ errors[:start]
        for at, row in enumerate(order[block].tolist(), start):
            values = wanted[at - start] + feedback[start:at, at] @ errors[start:at]
            rounded[row] = quantize_row(row, values, rounded[row ^ 1] if row ^ 1 in done else None)
            errors[at] = matrix[row] - rounded[row].astype(np.float64)
            done.add(row)
    return rounded
