"""Save a float network as a folder that transformers, and `convert`, can load."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from edgebert_converters.checkpoint.configs import model_config, stored_layers, tokenizer_config
from edgebert_converters.checkpoint.families import FAMILIES
from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_runtime.atomic import check_output, replacing
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.schema import block_modules, modules
from edgebert_runtime.format.spec import Array, Network


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} already exists. Give {option('save_checkpoint')} a new or empty folder."
        )
    check_output(folder, folder=True)


def can_save(network: Network) -> bool:
    """Of transformers' classifiers, only ModernBERT's can read the mean of the tokens."""
    readout = network.spec.head.readout
    return readout.transforms or not readout.mean_pooled


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """The folder appears whole or not at all."""
    network, tokenizer = checkpoint.network, checkpoint.tokenizer
    config = {"pad_token_id": tokenizer.pad_id, **model_config(network, network.positions)}
    files = {
        "config.json": json.dumps(config, indent=2),
        "tokenizer.json": tokenizer.to_json(),
        "tokenizer_config.json": json.dumps(tokenizer_config(network, tokenizer), indent=2),
    }
    with replacing(folder, folder=True) as draft:
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8")
        try:
            save_file(_tensors(network), draft / "model.safetensors", {"format": "pt"})
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error
        check_free(folder)


def _tensors(network: Network) -> dict[str, Array]:
    family = FAMILIES[network.spec.family]
    prefix, saved = family.tensor_prefix, family.heads[network.spec.head.task]
    network, further = family.adapter.restore(_with_all_heads(network))
    names = {ours: f"{prefix}.{theirs}" for ours, theirs in {**family.modules, **further}.items()}
    names["head.output"] = saved.output
    if saved.transforms:
        names |= {"head.transform": str(saved.hidden), "head.norm": str(saved.norm)}
    elif saved.hidden:
        names["head.pooler"] = f"{prefix}.{saved.hidden}" if saved.hidden_in_base else saved.hidden
    held = modules(network)
    # One of our modules may be several of theirs, and several layers may name one block.
    places = [(ours, [theirs]) for ours, theirs in names.items() if ours in held]
    for index, layer in enumerate(stored_layers(network)):
        path = family.block_path.format(group=index, inner=0)
        for name, parts in family.saved_block(network.spec, path).items():
            places.append((f"{layer.block}.{name}", [f"{prefix}.{part}" for part in parts]))
    tensors = {}
    for ours, parts in places:
        for kind, our_kind in (("weight", held[ours].main), ("bias", "bias")):
            if (tensor := network.weights.get(f"{ours}.{our_kind}")) is not None:
                pieces = np.split(tensor.T if held[ours].role == "matrix" else tensor, len(parts))
                for theirs, piece in zip(parts, pieces, strict=True):
                    tensors[f"{theirs}.{kind}"] = np.ascontiguousarray(piece)
    return family.adapter.trimmed(network, tensors)


def _with_all_heads(network: Network) -> Network:
    """Pruned heads come back as zeros, which change nothing: transformers expects them all."""
    weights = dict(network.weights)
    for layer in set(network.spec.layers):
        present = np.isin(np.arange(network.width) // layer.head_size, layer.head_numbers)
        for name, module in block_modules(network, layer).items():
            if module.shape[0] == "attention":
                weights[f"{name}.weight"] = _spread(weights[f"{name}.weight"].T, present).T
            elif module.shape[-1] == "attention":
                for part in (f"{name}.weight", f"{name}.bias"):
                    weights[part] = _spread(weights[part], np.tile(present, len(module.fused) or 1))
    return replace(network, weights=weights)


def _spread(tensor: Array, present: Array) -> Array:
    spread = np.zeros((*tensor.shape[:-1], len(present)), tensor.dtype)
    spread[..., present] = tensor
    return spread
