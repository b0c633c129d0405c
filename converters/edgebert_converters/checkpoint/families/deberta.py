"""DeBERTa v2 and v3: attention between content and relative positions, and a convolution."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from edgebert_converters.checkpoint.families.bert import BERT, EMBEDDINGS, WORD_HEAD
from edgebert_converters.checkpoint.families.family import Adapter, Family, SavedHead, task_heads
from edgebert_converters.checkpoint.findings import Config, Findings, activation_name
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.encoder.numpy_ops import layer_norm
from edgebert_runtime.encoder.relative import TABLE
from edgebert_runtime.format.spec import MOST_POSITIONS, Array, Network, Relative, Spec, Term

_TERMS: dict[str, Term] = {"c2p": "keys", "p2c": "queries"}
_PROJECTIONS = {"keys": "pos_key_proj", "queries": "pos_query_proj"}
_MODULES = {
    "embeddings.positions": "embeddings.position_embeddings",
    "embeddings.segments": "embeddings.token_type_embeddings",
    TABLE: "encoder.rel_embeddings",
    "convolution": "encoder.conv.conv",
    "convolution_norm": "encoder.conv.LayerNorm",
}
_OWN_WORD_HEAD = SavedHead(
    "lm_predictions.lm_head",
    "lm_predictions.lm_head.dense",
    ("hidden_act", "gelu"),
    "lm_predictions.lm_head.LayerNorm",
    requires={"tie_word_embeddings": True},
)


class Deberta(Adapter):
    keys = frozenset(
        {"relative_attention", "pos_att_type", "position_buckets", "max_relative_positions"}
        | {"share_att_key", "norm_rel_ebd", "position_biased_input", "legacy"}
        | {"conv_kernel_size", "conv_groups", "conv_act", "attention_head_size"}
    )

    def heads(self, config: Config) -> Mapping[str, SavedHead]:
        return {} if config.get("legacy", True) else {"fill-mask": _OWN_WORD_HEAD}

    def read_spec(self, config: Config, spec: Spec, findings: Findings) -> Spec:
        if config.get("embedding_size", config.get("hidden_size")) != config.get("hidden_size"):
            findings.reasons.append("its embedding_size differs from its hidden_size")
        findings.number(config, "type_vocab_size", 0, above=-1)
        if kernel := findings.number(config, "conv_kernel_size", 0, above=-1):
            spec = replace(spec, convolution=findings.activation(config, "conv_act", "tanh"))
            if kernel % 2 == 0 or config.get("conv_groups", 1) != 1:
                findings.reasons.append("conv_kernel_size must be odd, and conv_groups 1")
        if config.get("relative_attention") and (terms := _terms(config)):
            buckets = max(findings.number(config, "position_buckets", 0, above=-2), 0)
            distance = max(findings.number(config, "max_relative_positions", 0, above=-2), 0)
            spec = replace(spec, relative=Relative(terms, buckets, distance or spec.max_length))
        if spec.relative and not spec.relative.is_valid():
            findings.reasons.append("position_buckets does not fit max_relative_positions")
        if spec.max_length > MOST_POSITIONS:
            findings.reasons.append(f"max_position_embeddings is over {MOST_POSITIONS}")
        if config.get("position_biased_input", True):
            return spec
        return replace(spec, positions=spec.max_length)

    def read_weights(self, config: Config, network: Network, source: Tensors) -> Network:
        spec, weights = network.spec, dict(network.weights)
        width = len(weights["embeddings.norm.gain"])
        for table, present in (
            ("embeddings.positions", spec.positions is None),
            ("embeddings.segments", config.get("type_vocab_size")),
        ):
            if present:
                weights |= source.table(table, _MODULES[table], None, width)
        if spec.convolution:
            weights |= _convolution(source, width, config["conv_kernel_size"])
        if spec.relative:
            weights[f"{TABLE}.weight"] = _table(config, spec, source, width)
            if not config.get("share_att_key"):
                for ours, theirs in _own_projections(network).items():
                    size = len(weights[f"{ours.partition('.')[0]}.mix.weight"])
                    weights |= source.linear(ours, theirs, width, size)
        network = replace(network, weights=weights)
        # Scores are divided by this on top of the usual root of the head's size.
        return _scale_queries(network, 1 / math.sqrt(1 + len(_terms(config))))

    def settings(self, network: Network) -> dict[str, Any]:
        spec, weights = network.spec, network.weights
        settings: dict[str, Any] = {
            "position_biased_input": network.has("embeddings.positions"),
            "type_vocab_size": len(weights.get("embeddings.segments.weight", ())),
        }
        if spec.head.per_text:
            settings["pooler_hidden_act"] = activation_name(spec.head.readout.activation)
        if spec.convolution:
            settings["conv_kernel_size"] = network.convolution_size
            settings["conv_act"] = activation_name(spec.convolution)
        if relative := spec.relative:
            settings |= {
                "relative_attention": True,
                "pos_att_type": [name for name, term in _TERMS.items() if term in relative.terms],
                "position_buckets": relative.buckets or -1,
                "max_relative_positions": relative.max_distance,
                "share_att_key": not any(map(network.has, _own_projections(network))),
            }
        return settings

    def restore(self, network: Network) -> tuple[Network, Mapping[str, str]]:
        names = {**_MODULES, **_own_projections(network)}
        terms = network.spec.relative.terms if network.spec.relative else ()
        network = _scale_queries(network, math.sqrt(1 + len(terms)))
        if network.spec.convolution:
            matrix = network.weights["convolution.weight"]
            kernel = matrix.reshape(network.convolution_size, -1, matrix.shape[1])
            network = replace(network, weights={**network.weights, "convolution.weight": kernel})
        return network, names


def _listed(setting: object) -> list[str]:
    """A list, or the older "c2p|p2c"."""
    if isinstance(setting, list):
        return list(map(str, setting))
    return [part.strip() for part in str(setting).lower().split("|")]


def _terms(config: Config) -> tuple[Term, ...]:
    named = _listed(config.get("pos_att_type"))
    return tuple(term for name, term in _TERMS.items() if name in named)


def _own_projections(network: Network) -> dict[str, str]:
    spec = network.spec
    return {
        f"{layer.block}.position_{term}": f"encoder.layer.{at}.attention.self.{_PROJECTIONS[term]}"
        for at, layer in enumerate(spec.layers)
        for term in (spec.relative.terms if spec.relative else ())
    }


def _table(config: Config, spec: Spec, source: Tensors, width: int) -> Array:
    assert spec.relative
    table = source.take(f"{_MODULES[TABLE]}.weight", spec.relative.rows, width)
    if "layer_norm" not in _listed(config.get("norm_rel_ebd")):
        return table
    gain, bias = source.norm(TABLE, "encoder.LayerNorm", width).values()
    return table if source.faults else layer_norm(table, gain, bias, spec.norm_epsilon)


def _convolution(source: Tensors, width: int, size: int) -> dict[str, Array]:
    """As one matrix over neighbouring tokens that are laid side by side."""
    name = _MODULES["convolution"]
    kernel = source.take(f"{name}.weight", width, width, size).T
    return {
        "convolution.weight": kernel.reshape(len(kernel) * kernel.shape[1], kernel.shape[2]),
        "convolution.bias": source.take(f"{name}.bias", width),
        **source.norm("convolution_norm", _MODULES["convolution_norm"], width),
    }


def _scale_queries(network: Network, factor: float) -> Network:
    weights = dict(network.weights)
    for name, tensor in network.weights.items():
        if ".position_queries." in name:
            weights[name] = tensor * factor
        elif ".qkv." in name:
            weights[name] = tensor.copy()
            weights[name][..., : tensor.shape[-1] // 3] *= factor
    return replace(network, weights=weights)


DEBERTA = Family(
    class_prefix="DebertaV2",
    tensor_prefix="deberta",
    settings={
        **BERT.settings,
        "layers": ("num_hidden_layers", 24),
        "heads": ("num_attention_heads", 24),
        "width": ("hidden_size", 1536),
        "norm_epsilon": ("layer_norm_eps", 1e-7),
    },
    modules={name: EMBEDDINGS[name] for name in ("embeddings.words", "embeddings.norm")},
    block_path=BERT.block_path,
    block_modules={
        **BERT.block_modules,
        **{name: f"attention.self.{name}_proj" for name in ("query", "key", "value")},
    },
    heads={
        **task_heads(SavedHead("classifier", "pooler.dense", ("pooler_hidden_act", "gelu"))),
        "fill-mask": WORD_HEAD,
    },
    # Only pre-training read absolute positions, and `_weight` is v3's part of a shared table.
    unused=(
        *("lm_predictions", "mask_predictions"),
        *("embeddings.position_embeddings", "embeddings.word_embeddings._weight"),
    ),
    adapter=Deberta(),
)
