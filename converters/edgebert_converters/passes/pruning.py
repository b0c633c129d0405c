"""Make an encoder smaller: fewer layers, fewer attention heads, narrower feed-forward blocks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from edgebert_converters.passes.calibration import Channels, collect_statistics
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.schema import block_modules
from edgebert_runtime.format.spec import Array, Layer, Network

_OPTIONS = {"attention": "heads", "inner": "feed_forward_size"}


def keep_layers(network: Network, count: int) -> Network:
    """Keep evenly spaced layers, and always the last.

    Until the last layer, a sentence encoder's first token hardly depends on the text.
    """
    layers = network.spec.layers
    _check_at_most(option("layers"), count, len(layers))
    places = [int(at) for at in np.linspace(len(layers) - 1, 0, count)[::-1]]
    kept = tuple(layers[at] for at in places)
    unused = {layer.block for layer in layers} - {layer.block for layer in kept}
    weights = {n: t for n, t in network.weights.items() if n.partition(".")[0] not in unused}
    if network.spec.pre_norm:  # a block's last norm belongs to the layer that reads through it
        for at, following in pairwise(places):
            ours, theirs = (f"{layers[i].block}.output_norm" for i in (at, following - 1))
            for kind in ("gain", "bias"):
                weights[f"{ours}.{kind}"] = network.weights[f"{theirs}.{kind}"]
    return Network(replace(network.spec, layers=kept), weights)


def prune(
    network: Network, rows: Sequence[Row], heads: int | None, feed_forward_size: int | None
) -> Network:
    """Keep the heads and feed-forward units whose output varies most on `rows`."""
    weights, spec = dict(network.weights), network.spec
    statistics = collect_statistics(network, rows)

    def keep(layer: Layer, axis: str, count: int, group: int = 1) -> Array:
        """Narrow one axis of a block's matrices to `count` groups, and say which those are."""
        block = block_modules(network, layer)
        reader = next(name for name, module in block.items() if module.shape[0] == axis)
        influence = _influence(weights, reader, statistics[reader]).reshape(-1, group).sum(axis=1)
        _check_at_most(option(_OPTIONS[axis]), count, len(influence))
        chosen = _largest(influence, count)
        kept = np.repeat(chosen, group)
        _keep_inputs(weights, reader, kept, statistics[reader])
        for name, module in block.items():
            if module.shape[-1] == axis:
                _keep_outputs(weights, name, np.resize(kept, weights[f"{name}.weight"].shape[1]))
        return chosen

    def pruned(layer: Layer) -> Layer:
        if feed_forward_size is not None:
            keep(layer, "inner", feed_forward_size)
        if heads is None:
            return layer
        chosen = keep(layer, "attention", heads, layer.head_size)
        if spec.relative and "bias" in spec.relative.terms:  # all layers share that whole table
            layer = replace(layer, kept_heads=tuple(compress(layer.head_numbers, chosen)))
        return replace(layer, heads=heads)

    once = {layer: pruned(layer) for layer in dict.fromkeys(spec.layers)}
    return Network(replace(spec, layers=tuple(once[layer] for layer in spec.layers)), weights)


def _check_at_most(flag: str, wanted: int, present: int) -> None:
    if wanted > present:
        raise InputError(f"{flag} is {wanted}, and the model has only {present}. Give fewer.")


def _influence(weights: dict[str, Array], name: str, inputs: Channels) -> Array:
    """How much of a matrix's output variance each of its inputs brings."""
    variance = inputs.squares / inputs.count - np.square(inputs.mean)
    influence: Array = variance * np.square(weights[f"{name}.weight"]).sum(axis=1)
    return influence


def _largest(scores: Array, count: int) -> Array:
    return np.isin(np.arange(len(scores)), np.argsort(-scores, kind="stable")[:count])


def _keep_outputs(weights: dict[str, Array], name: str, kept: Array) -> None:
    for kind in ("weight", "bias"):
        weights[f"{name}.{kind}"] = weights[f"{name}.{kind}"][..., kept]


def _keep_inputs(weights: dict[str, Array], name: str, kept: Array, inputs: Channels) -> None:
    """What the other inputs added on average goes into the bias."""
    weight = weights[f"{name}.weight"]
    bias = weights[f"{name}.bias"] + inputs.mean[~kept] @ weight[~kept]
    weights[f"{name}.weight"], weights[f"{name}.bias"] = weight[kept], bias.astype(np.float32)
