"""Even out the channels that enter each matrix, without changing what the network computes.

A few channels of a BERT are far larger than the rest, and would use up all of int8's range. Each
input is centred and rescaled by channel; the matrix and its bias take the inverse.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from edgebert_converters.passes.calibration import Channels, Statistics
from edgebert_runtime.format.schema import modules
from edgebert_runtime.format.spec import Array, Network


def smooth(network: Network, statistics: Statistics, names: Iterable[str]) -> Network:
    weights, held = dict(network.weights), modules(network)
    for name in names:
        if name not in statistics:
            continue  # a table
        channels, matrix = statistics[name], weights[f"{name}.weight"]
        # An activation's output is mostly near zero already, and is the widest to pass over.
        reads = held[name].shape[0]
        centred = reads != "inner"
        mean = (channels.mean * centred).astype(np.float32)
        scale = _channel_scales(channels, mean, matrix)
        # Summed by einsum, since BLAS would sum in an order that depends on its threads.
        weights[f"{name}.bias"] = weights[f"{name}.bias"] + np.einsum("i,ij->j", mean, matrix)
        weights[f"{name}.weight"] = matrix * scale[:, None]
        if reads == "attention":
            _fold_into_values(weights, name.partition(".")[0], mean, scale)
            continue
        weights[f"{name}.smooth"] = 1 / scale
        if centred:
            weights[f"{name}.shift"] = -mean
    return replace(network, weights=weights)


def _channel_scales(channels: Channels, centre: Array, matrix: Array) -> Array:
    """Share each channel's size equally between the input and the matrix's row."""
    variance = channels.squares / channels.count - centre * (2 * channels.mean - centre)
    peak = np.maximum(channels.high - centre, centre - channels.low)
    # The peak sets the range, but is noisy on little text; this blend measured best.
    input_size = np.sqrt(np.sqrt(variance.clip(0)) * peak.clip(0))
    row_size = np.sqrt(np.square(matrix).mean(axis=1))
    scale = np.sqrt(_floored(input_size) / _floored(row_size))
    relative: Array = (scale / np.median(scale)).astype(np.float32)
    return relative


def _floored(sizes: Array) -> Array:
    """A channel that was quiet on the calibration text may not be on other text."""
    floored: Array = np.maximum(sizes, max(np.median(sizes) / 2, sizes.max() / 1000, 1e-12))
    return floored


def _fold_into_values(weights: dict[str, Array], block: str, mean: Array, scale: Array) -> None:
    """Attention averages the values, so shifting and scaling them does so to its result, free."""
    matrix, bias = weights[f"{block}.qkv.weight"].copy(), weights[f"{block}.qkv.bias"].copy()
    values = slice(-len(scale), None)
    matrix[:, values] /= scale
    bias[values] = (bias[values] - mean) / scale
    weights[f"{block}.qkv.weight"], weights[f"{block}.qkv.bias"] = matrix, bias
