"""Quantize matrices and tables to three to six bits, and share a budget of bits among them."""

import functools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgebert_converters.passes.compensation import (
    Inputs,
    feedback_of,
    nearest_int8,
    pair_limits,
    quantize_in_order,
)
from edgebert_converters.passes.quantize import (
    SMALLEST_RANGE,
    Plan,
    column_ranges,
    quantize,
    row_ranges,
)
from edgebert_runtime.format.packed import BITS, GROUP, Packed, groups_in, pack, values
from edgebert_runtime.format.schema import modules
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.progress import tracked

INT8 = 8
_WIDTHS = (*BITS.values(), INT8)
# A column's largest weight becomes at most this, which a group's levels can reach.
_LARGEST = 112
# Most columns get this root mean square. Neighbours share their levels, so they should be alike.
_USUAL_SIZE = 20
# A group's outermost level is tried at these shares of its largest weight.
_REACHES = np.array([1.04, 0.98, 0.92, 0.85, 0.77])[:, None, None]
_ROWS_AT_ONCE = 64  # of a table
_DAMPING = 0.4


@functools.cache
def _levels(bits: int) -> tuple[Array, Array, Array]:
    """For each scale: its values; and by twice a number, the nearest code and that one's value."""
    levels = values(bits, np.arange(1 << bits), np.arange(256)[:, None])
    numbers = (np.arange(-256, 256) + 0.5) / 2
    nearest = np.abs(levels[:, None] - numbers[:, None]).argmin(axis=2)
    return levels, nearest.astype(np.uint8), np.take_along_axis(levels, nearest, 1).astype("f")


def _encode(bits: int, groups: Array) -> tuple[Array, Array]:
    """The codes and the scales that come nearest to `groups`, which is [groups, 64]."""
    levels, nearest, rounded = _levels(bits)
    groups = groups.astype(np.float32)
    places = (2 * groups + 256).clip(0, 511).astype(np.intp)
    largest = np.abs(groups).max(axis=1, keepdims=True)
    tried = np.rint(largest * _REACHES * (255 / levels[-1, -1])).clip(0, 255).astype(np.intp)
    errors = rounded.take(512 * tried + places) - groups
    scales = np.choose(np.einsum("sgk,sgk->sg", errors, errors).argmin(axis=0), tried[..., 0])
    return nearest.take(512 * scales[:, None] + places), scales.astype(np.uint8)


def _in_groups(rows: Array) -> Array:
    columns = rows.shape[-1]
    if spare := -columns % GROUP:  # copies of the last weight change no group's range
        rows = np.concatenate([rows, rows[..., -1:].repeat(spare, axis=-1)], axis=-1)
    return rows.reshape(-1, GROUP)


def _packed_table(table: Array, bits: int) -> tuple[Packed, Array]:
    scale = np.maximum(row_ranges(table), SMALLEST_RANGE) / _LARGEST
    parts = [
        _encode(bits, _in_groups(table[at : at + _ROWS_AT_ONCE] / scale[at : at + _ROWS_AT_ONCE]))
        for at in range(0, len(table), _ROWS_AT_ONCE)
    ]
    codes, scales = map(np.concatenate, zip(*parts, strict=True))
    shape = len(table), groups_in(table.shape[1])
    return pack(bits, table.shape[1], codes.reshape(*shape, GROUP), scales.reshape(shape)), scale


def _packed_matrix(matrix: Array, bits: int, order: Array, feedback: Array) -> tuple[Packed, Array]:
    sizes = np.sqrt(np.square(matrix).mean(axis=0)) / _USUAL_SIZE
    scale = np.maximum(np.maximum(column_ranges(matrix) / _LARGEST, sizes), SMALLEST_RANGE)
    rows, columns = matrix.shape
    codes = np.empty((rows, groups_in(columns), GROUP), np.uint8)
    scales, (levels, *_) = np.empty(codes.shape[:2], np.uint8), _levels(bits)

    def quantize_row(row: int, wanted: Array, neighbour: Array | None) -> Array:
        codes[row], scales[row] = _encode(bits, _in_groups(wanted))
        own, starts = codes[row].reshape(-1)[:columns], scales[row].astype(np.intp) << bits
        starts = starts.repeat(GROUP)[:columns]
        found: Array = levels.take(starts + own)
        if neighbour is not None:
            low, high = pair_limits(neighbour)
            while (outside := (found < low) | (found > high)).any():  # zero is always inside
                own[outside] = own[outside] - np.sign(found[outside])
                found = levels.take(starts + own)
        return found

    quantize_in_order(matrix / scale, order, feedback, quantize_row)
    return pack(bits, columns, codes, scales), scale


class Packer:
    """Quantizes one smoothed network in any number of bits, and keeps what it has worked out."""

    def __init__(self, network: Network, plan: Plan, inputs: dict[str, Inputs]) -> None:
        self._network, self._int8 = network, quantize(network, plan)
        self._done: dict[tuple[str, int], tuple[Packed, Array]] = {}
        self._feedback: dict[str, tuple[Array, Array]] = {}
        held = modules(network)
        # A matrix that only projects positions sees no tokens, and stays in int8.
        self.sizes = {
            name: network.weights[f"{name}.weight"].size
            for name, precision in plan.items()
            if precision == "int8" and (held[name].role == "table" or name in inputs)
        }
        for name in tracked(self.sizes.keys() & inputs.keys(), "Preparing GPTQ"):
            seen = inputs.pop(name)
            # The rows that count most go first, while many others can still make up for them.
            weight = seen.products().diagonal() * np.square(network.weights[f"{name}.weight"]).sum(
                1
            )
            order = np.argsort(-weight.astype(np.float32), kind="stable")
            self._feedback[name] = order, feedback_of(seen, order, _DAMPING).astype(np.float32)

    def packed(self, name: str, bits: int) -> tuple[Packed, Array]:
        if (name, bits) not in self._done:
            weight = self._network.weights[f"{name}.weight"]
            if name in self._feedback:
                packed, scale = _packed_matrix(weight, bits, *self._feedback[name])
            else:
                packed, scale = _packed_table(weight, bits)
            self._done[name, bits] = packed, scale.astype(np.float32)
        return self._done[name, bits]

    def alone(self, name: str, bits: int) -> Network:
        """The float network, but for that one's error."""
        packed, scale = self.packed(name, bits)
        weights = {**self._network.weights, f"{name}.weight": packed.widened() * scale}
        return replace(self._network, weights=weights)

    def network(self, widths: Mapping[str, int]) -> Network:
        weights, stored = dict(self._int8.weights), {}
        for name, bits in tracked(widths.items(), "Quantizing"):
            weight, scale = f"{name}.weight", f"{name}.scale"
            if bits != INT8:
                stored[weight], weights[scale] = self.packed(name, bits)
                weights[weight] = stored[weight].widened()
            elif name in self._feedback:
                steps = self._network.weights[weight] / weights[scale]
                weights[weight] = quantize_in_order(steps, *self._feedback[name], nearest_int8)
        return Network(self._int8.spec, weights, stored)


def share_bits(
    harms: Mapping[str, float], sizes: Mapping[str, int], average: float
) -> dict[str, int]:
    """`harms` are the squared errors that each causes alone, at any one number of bits.

    A further bit leaves a quarter of that. Each goes where it gains most for its bytes.
    """
    widths = dict.fromkeys(sizes, max(_WIDTHS[0], int(average) - 2))
    left = sum((average - widths[name]) * size for name, size in sizes.items())

    def next_width(name: str) -> int:
        return _WIDTHS[_WIDTHS.index(widths[name]) + 1]

    def cost(name: str) -> int:
        return (next_width(name) - widths[name]) * sizes[name]

    def gain(name: str) -> float:
        return harms[name] * (4.0 ** -widths[name] - 4.0 ** -next_width(name)) / cost(name)

    while fitting := [name for name in sizes if widths[name] < INT8 and cost(name) <= left]:
        best = max(fitting, key=gain)
        left -= cost(best)
        widths[best] = next_width(best)
    return widths
