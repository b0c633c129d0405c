"""Find the matrices whose rounding hurts most, and plan higher precisions for them."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from edgebert_converters.passes.compensation import leading_rows
from edgebert_converters.passes.quantize import SMALLEST_RANGE, STEPS, Plan, quantize
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import batches, run_batches
from edgebert_runtime.format.schema import modules
from edgebert_runtime.format.spec import Array, Ids, Network, Precision
from edgebert_runtime.progress import tracked

_TOKENS_TRIED = 192  # each matrix costs one pass over these
# Each step: the share of matrices whose input stays float, and the share stored as fp16.
# The second is for a few matrices whose weights are at fault, which float inputs cannot cure.
_LADDER = ((1 / 8, 0), (1 / 8, 1 / 16), (1 / 4, 0), (1 / 2, 0), (1, 0), (1, 1 / 4), (1, 1 / 2))


class _RoundedInputs(NumpyOperations):
    """Rounds what enters an int8 matrix, as the CPU graph does."""

    def product(self, x: Array, name: str) -> Array:
        if self.network.precision(name) == "int8":
            step = np.maximum(np.abs(x).max(axis=-1, keepdims=True), SMALLEST_RANGE) / STEPS
            x = np.rint(x / step) * step
        return super().product(x, name)


def rank_matrices(network: Network, plan: Plan, rows: Sequence[Row]) -> list[str]:
    """The plan's int8 matrices, ordered by the error that rounding each one alone causes."""
    names = [name for name, precision in plan.items() if precision == "int8"]
    tried = leading_rows(rows, _TOKENS_TRIED, least=2)
    errors = harms(network, names, lambda name: quantize(network, {name: "int8"}), tried)
    return sorted(errors, key=errors.__getitem__, reverse=True)


def harms(
    network: Network, names: Collection[str], changed: Callable[[str], Network], rows: Sequence[Row]
) -> dict[str, float]:
    """The mean squared error of the output, with each of those changed alone."""
    exact = _outputs(network, rows)
    return {
        name: float(np.square(_outputs(changed(name), rows) - exact).mean())
        for name in tracked(names, "Trying each matrix")
    }


def raised_plans(network: Network, plan: Plan, ranking: Sequence[str]) -> Iterator[Plan]:
    """Plans to try in turn. The later ones are slower, and the last ones larger."""
    held = modules(network)
    for float_inputs, fp16 in _LADDER:
        raised: dict[str, Precision] = dict(plan)
        for name in ranking[: math.ceil(float_inputs * len(ranking))]:
            if held[name].role == "matrix":  # a table has no input to round
                raised[name] = "int8-weights"
        for name in ranking[: math.ceil(fp16 * len(ranking))]:
            raised[name] = "fp16"
        yield raised


def _outputs(network: Network, rows: Sequence[Row]) -> Array:
    def run(ids: Ids, type_ids: Ids) -> Array:
        return forward(_RoundedInputs(network, ids, type_ids), network)

    return np.concatenate([output.ravel() for output in run_batches(run, batches(rows))])
