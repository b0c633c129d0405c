"""Fewer layers, heads and feed-forward units."""

from dataclasses import replace

import numpy as np

import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.passes.pruning import keep_layers, prune
from edgebert_converters.verify.samples import encode
from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.format.spec import Layer, Network


def output(network, row):
    ops = NumpyOperations(network, np.array([row.ids]), np.array([row.type_ids]))
    return forward(ops, network)[0]


def test_pruning_drops_what_does_not_matter(tiny_checkpoint):
    checkpoint = load_checkpoint(str(tiny_checkpoint("bert", "tagging")))
    weights = {name: tensor.copy() for name, tensor in checkpoint.network.weights.items()}
    for block, head in (("block0", slice(16)), ("block1", slice(16, 32))):
        weights[f"{block}.mix.weight"][head] = 0
        weights[f"{block}.expand.weight"][:, ::2] = 0  # these units give a constant
    network = Network(checkpoint.network.spec, weights)
    rows = [encode(checkpoint.tokenizer, text, None, 48) for text in sample_texts()[:9]]

    pruned = prune(network, rows[1:], heads=1, feed_forward_size=32)
    assert pruned.weights["block1.qkv.weight"].shape == (32, 48)
    assert pruned.weights["block1.contract.weight"].shape == (32, 32)
    np.testing.assert_allclose(output(pruned, rows[0]), output(network, rows[0]), atol=1e-4)


def test_dropped_layers_take_their_weights_unless_shared(tiny_checkpoint):
    bert, albert = (load_checkpoint(str(tiny_checkpoint(f))).network for f in ("bert", "albert"))
    assert not keep_layers(bert, 1).has("block0.qkv")
    six = replace(bert.spec, layers=tuple(Layer(f"block{at}", 2, 16) for at in range(6)))
    kept = keep_layers(Network(six, {}), 3).spec.layers
    assert [layer.block for layer in kept] == ["block0", "block2", "block5"]
    assert keep_layers(albert, 1).weights.keys() == albert.weights.keys()
    assert len(keep_layers(albert, 1).spec.layers) == 1


def test_dropping_an_idle_layer_changes_nothing_where_norms_come_first(tmp_path):
    tiny.save_checkpoint(tmp_path, "modernbert", "tagging", num_hidden_layers=3)
    checkpoint = load_checkpoint(str(tmp_path))
    idle = ("block1.mix", "block1.contract")
    weights = {n: t * (not n.startswith(idle)) for n, t in checkpoint.network.weights.items()}
    network = Network(checkpoint.network.spec, weights)
    row = encode(checkpoint.tokenizer, "Anna loves the old town", None, 48)
    np.testing.assert_allclose(
        output(keep_layers(network, 2), row), output(network, row), atol=1e-4
    )
