"""Make an encoder smaller: fewer layers, fewer attention heads, narrower feed-forward blocks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from edgebert_converters.passes.calibration import Channels, collect_statistics
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array, Layer, Network


def keep_layers(network: Network, count: int) -> Network:
    """Keep evenly spaced layers, and always the last.

    Until the last layer, a sentence encoder's first token hardly depends on the text.
    """
    layers = network.spec.layers
    _check_at_most("--layers", count, len(layers))
    kept = tuple(layers[int(at)] for at in np.linspace(len(layers) - 1, 0, count)[::-1])
    unused = {layer.block for layer in layers} - {layer.block for layer in kept}
    weights = {n: t for n, t in network.weights.items() if n.partition(".")[0] not in unused}
    return Network(replace(network.spec, layers=kept), weights)


def prune(
    network: Network, rows: Sequence[Row], heads: int | None, feed_forward_size: int | None
) -> Network:
    """Keep the heads and feed-forward units whose output varies most on `rows`."""
    weights, layers = dict(network.weights), network.spec.layers
    statistics = collect_statistics(network, rows)
    by_block = {layer.block: layer for layer in layers}
    for block, layer in by_block.items():
        if heads is not None:
            _check_at_most("--heads", heads, layer.heads)
            by_block[block] = _keep_heads(
                network, weights, layer, heads, statistics[f"{block}.mix"]
            )
        if feed_forward_size is not None:
            contract, inputs = f"{block}.contract", statistics[f"{block}.contract"]
            _check_at_most("--feed-forward-size", feed_forward_size, len(inputs.mean))
            kept = _largest(_influence(weights, contract, inputs), feed_forward_size)
            _keep_outputs(weights, f"{block}.expand", kept)
            _keep_inputs(weights, contract, kept, inputs)
    layers = tuple(by_block[layer.block] for layer in layers)
    return Network(replace(network.spec, layers=layers), weights)


def _keep_heads(
    network: Network, weights: dict[str, Array], layer: Layer, count: int, inputs: Channels
) -> Layer:
    block, relative = layer.block, network.spec.relative
    by_head = _influence(weights, f"{block}.mix", inputs).reshape(layer.heads, -1).sum(axis=1)
    chosen = _largest(by_head, count)
    kept = np.repeat(chosen, layer.head_size)
    _keep_outputs(weights, f"{block}.qkv", np.tile(kept, 3))
    _keep_inputs(weights, f"{block}.mix", kept, inputs)
    for name in filter(network.has, (f"{block}.position_keys", f"{block}.position_queries")):
        _keep_outputs(weights, name, kept)
    if relative and "bias" in relative.terms:  # all layers share that table, so it stays whole
        layer = replace(layer, kept_heads=tuple(compress(layer.head_numbers, chosen)))
    return replace(layer, heads=count)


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
