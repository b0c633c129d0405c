"""Round a network's matrices and tables, each to the precision that a plan gives it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgebert_runtime.format.schema import modules
from edgebert_runtime.format.spec import Array, Floats, Network, Precision

STEPS = 127
SMALLEST_RANGE = 1e-12  # keeps a row of zeros from dividing by zero

Plan = Mapping[str, Precision]


def int8_plan(network: Network) -> dict[str, Precision]:
    """Everything large in int8. What is left is too small to matter for size or speed."""
    held = modules(network).items()
    return {name: module.precision for name, module in held if module.precision != "fp32"}


def quantize(network: Network, plan: Plan, rounded: Mapping[str, Array] | None = None) -> Network:
    """Each weight goes to the nearest step, but for the matrices that are given `rounded`."""
    weights, held = dict(network.weights), modules(network)
    for name, precision in plan.items():
        weight = network.weights[f"{name}.weight"]
        if precision == "fp16":
            weights[f"{name}.weight"] = weight.astype(np.float16)
        elif precision != "fp32":
            largest = (row_ranges if held[name].role == "table" else column_ranges)(weight)
            scale = (np.maximum(largest, SMALLEST_RANGE) / STEPS).astype(np.float32)
            steps = rounded[name] if rounded and name in rounded else np.rint(weight / scale)
            weights[f"{name}.weight"] = steps.astype(np.int8, order="C")
            weights[f"{name}.scale"] = scale
    return Network(replace(network.spec, precisions={**network.spec.precisions, **plan}), weights)


def row_ranges(table: Floats) -> Array:
    largest: Array = np.abs(table).max(axis=1, keepdims=True)
    return largest


def column_ranges(matrix: Floats) -> Array:
    """The magnitude that each column maps to 127, chosen so that no x86 CPU can overflow.

    Without VNNI, the products of rows 2i and 2i+1 are summed in 16 bits, which saturate. With
    inputs up to 255, they fit if the two weights add up to at most 128. Bounding those sums
    costs about half a bit, where halving every weight would cost a whole one.
    """
    pair_sums = matrix[:-1:2] + matrix[1::2]
    largest: Array = np.maximum(
        np.abs(matrix).max(axis=0), np.abs(pair_sums).max(axis=0, initial=0)
    )
    return largest


def dequantize(network: Network) -> Network:
    """The float network that computes what a stored one does, with smoothing folded away."""
    weights = dict(network.weights)
    for name in network.spec.precisions:
        weight = network.float_weight(name)
        weights.pop(f"{name}.scale", None)
        if (smooth := weights.pop(f"{name}.smooth", None)) is not None:
            weight = weight * smooth[:, None]
        if (shift := weights.pop(f"{name}.shift", None)) is not None:
            weights[f"{name}.bias"] = weights[f"{name}.bias"] + np.einsum("i,ij->j", shift, weight)
        weights[f"{name}.weight"] = weight
    return Network(replace(network.spec, precisions={}), weights)
