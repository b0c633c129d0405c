"""Save a float network as a folder that transformers, and `convert`, can load."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from edgebert_converters.checkpoint.families import FAMILIES
from edgebert_converters.checkpoint.family import Family
from edgebert_converters.checkpoint.findings import activation_name
from edgebert_converters.checkpoint.heads import problem_type
from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.checkpoint.tasks import CLASS_ENDINGS
from edgebert_converters.passes.vocabulary import Vocabulary
from edgebert_runtime.atomic import check_output, replacing
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array, Layer, Network

_SPECIAL_TOKENS = ("unk", "pad", "cls", "sep", "mask")


def check_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Give --save-checkpoint a new or empty folder.")
    check_output(folder, folder=True)


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    """The folder appears whole or not at all."""
    network = checkpoint.network
    family = FAMILIES[network.spec.family]
    files = {
        "config.json": json.dumps(_config(checkpoint, family), indent=2),
        "tokenizer.json": checkpoint.tokenizer.to_json(),
        "tokenizer_config.json": json.dumps(_tokenizer_config(checkpoint), indent=2),
    }
    with replacing(folder, folder=True) as draft:
        for name, text in files.items():
            (draft / name).write_text(text, encoding="utf-8")
        try:
            save_file(_tensors(network, family), draft / "model.safetensors", {"format": "pt"})
        except SafetensorError as error:  # how it reports a full disk
            raise OSError(str(error)) from error
        check_free(folder)


def _stored_layers(network: Network) -> tuple[Layer, ...]:
    """One for ALBERT's usual single block. Its rarer patterns of sharing are written out."""
    layers = network.spec.layers
    return layers[:1] if len(set(layers)) == 1 else layers


def _config(checkpoint: Checkpoint, family: Family) -> dict[str, Any]:
    network, spec = checkpoint.network, checkpoint.network.spec
    values = {
        "layers": len(spec.layers),
        "heads": network.width // spec.layers[0].head_size,
        "width": network.width,
        "positions": network.positions,
        "activation": activation_name(spec.activation),
        "norm_epsilon": spec.norm_epsilon,
        "groups": len(_stored_layers(network)),
        "blocks_per_group": 1,
    }
    words, inner = network.weights["embeddings.words.weight"], _feed_forward_size(network)
    config = {
        "model_type": spec.family,
        "architectures": [family.class_prefix + CLASS_ENDINGS[spec.head.task]],
        **{key: values[name] for name, (key, _) in family.settings.items() if key},
        "hidden_dim" if spec.family == "distilbert" else "intermediate_size": inner,
        "vocab_size": len(words),
        "pad_token_id": checkpoint.tokenizer.pad_id,
        "id2label": dict(enumerate(spec.head.labels)),
        "label2id": {label: at for at, label in enumerate(spec.head.labels)},
    }
    if network.has("embeddings.segments"):
        config["type_vocab_size"] = len(network.weights["embeddings.segments.weight"])
    if "embeddings.projection" in family.modules:
        config["embedding_size"] = words.shape[1]
    if spec.head.task == "classification":
        config["problem_type"] = problem_type(spec.head)
    return config | family.departures.settings(network)


def _tokenizer_config(checkpoint: Checkpoint) -> dict[str, Any]:
    special = Vocabulary(checkpoint.tokenizer).special
    segments = ["token_type_ids"] if checkpoint.network.has("embeddings.segments") else []
    return {
        # The named classes rebuild the pipeline from their own defaults; this one obeys the file.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": checkpoint.network.spec.max_length,
        "model_input_names": ["input_ids", *segments, "attention_mask"],
        **{
            f"{role}_token": token
            for role in _SPECIAL_TOKENS
            for token in (f"[{role.upper()}]", f"<{role}>")
            if token in special
        },
    }


def _feed_forward_size(network: Network) -> int:
    return max(len(network.weights[f"{x.block}.expand.bias"]) for x in network.spec.layers)


def _tensors(network: Network, family: Family) -> dict[str, Array]:
    prefix, saved = family.tensor_prefix, family.heads[network.spec.head.task]
    network, further = family.departures.restore(_with_all_heads(network))
    names = {ours: f"{prefix}.{theirs}" for ours, theirs in {**family.modules, **further}.items()}
    names["head.output"] = saved.output
    if saved.hidden:
        names["head.pooler"] = f"{prefix}.{saved.hidden}" if saved.hidden_in_base else saved.hidden
    modules = {
        theirs: module for ours, theirs in names.items() if (module := _module(network, ours))
    }
    for index, layer in enumerate(_stored_layers(network)):
        path = f"{prefix}.{family.block_path.format(group=index, inner=0)}"
        for ours, module in _block(network, layer).items():
            modules[f"{path}.{family.block_modules[ours]}"] = module
    return {
        f"{name}.{kind}": np.ascontiguousarray(tensor)
        for name, module in modules.items()
        for kind, tensor in module.items()
    }


def _module(network: Network, name: str) -> dict[str, Array]:
    weights = network.weights
    if f"{name}.gain" in weights:
        return {"weight": weights[f"{name}.gain"], "bias": weights[f"{name}.bias"]}
    if f"{name}.bias" in weights:
        return {"weight": weights[f"{name}.weight"].T, "bias": weights[f"{name}.bias"]}
    return {"weight": weights[f"{name}.weight"]} if network.has(name) else {}


def _block(network: Network, layer: Layer) -> dict[str, dict[str, Array]]:
    names = ("qkv", "mix", "attention_norm", "expand", "contract", "output_norm")
    modules = {name: _module(network, f"{layer.block}.{name}") for name in names}
    fused = modules.pop("qkv")
    for at, name in enumerate(("query", "key", "value")):
        modules[name] = {kind: np.split(tensor, 3)[at] for kind, tensor in fused.items()}
    return modules


def _with_all_heads(network: Network) -> Network:
    """Pruned heads come back as zeros, which change nothing: transformers expects them all."""
    weights = dict(network.weights)
    for layer in set(network.spec.layers):
        present = np.isin(np.arange(network.width) // layer.head_size, layer.head_numbers)
        weights[f"{layer.block}.mix.weight"] = _spread(
            weights[f"{layer.block}.mix.weight"].T, present
        ).T
        for matrix, parts in (("qkv", 3), ("position_keys", 1), ("position_queries", 1)):
            for name in (f"{layer.block}.{matrix}.weight", f"{layer.block}.{matrix}.bias"):
                if name in weights:
                    weights[name] = _spread(weights[name], np.tile(present, parts))
    return replace(network, weights=weights)


def _spread(tensor: Array, present: Array) -> Array:
    spread = np.zeros((*tensor.shape[:-1], len(present)), tensor.dtype)
    spread[..., present] = tensor
    return spread
