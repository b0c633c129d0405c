"""ModernBERT: rotary positions, pre-norm, gated feed-forward units and local attention."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgebert_converters.checkpoint.families.family import Adapter, Family, SavedHead
from edgebert_converters.checkpoint.findings import Config, Findings, activation_name
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.format.spec import MOST_POSITIONS, Array, Network, Spec

_GLOBAL, _LOCAL = "full_attention", "sliding_attention"
_OLD_THETAS = {_GLOBAL: ("global_rope_theta", 160_000.0), _LOCAL: ("local_rope_theta", 10_000.0)}
_WORDS, _NEXT_NORM = "embeddings.tok_embeddings", "next_norm"
# The setting that gives biases to modules: how our names for them end, and how the checkpoint's do.
_BIASES = {
    "attention_bias": ((".qkv", ".mix"), ("attn.Wqkv", "attn.Wo")),
    "mlp_bias": ((".expand", ".contract"), ("mlp.Wi", "mlp.Wo")),
    "norm_bias": (("norm",), ("norm",)),
    "classifier_bias": (("head.transform",), ("head.dense",)),
}
_HEAD = SavedHead(
    "classifier", "head.dense", ("classifier_activation", "gelu"), "head.norm", transforms=True
)


class ModernBert(Adapter):
    keys = frozenset(
        {"layer_types", "global_attn_every_n_layers", "local_attention", "sliding_window"}
        | {"rope_parameters", "rope_scaling", "global_rope_theta", "local_rope_theta"}
        | {"classifier_pooling", "decoder_bias", "is_causal", *_BIASES}
    )

    def read_spec(self, config: Config, spec: Spec, findings: Findings) -> Spec:
        span = findings.number(config, "local_attention", 128, above=1)
        window = findings.number(config, "sliding_window", span // 2)
        layers = tuple(
            replace(layer, window=window * (kind == _LOCAL), rope_theta=theta)
            for layer, (kind, theta) in zip(
                spec.layers, _layer_kinds(config, len(spec.layers), findings), strict=False
            )
        )
        if (pooling := config.get("classifier_pooling", "cls")) not in ("cls", "mean"):
            findings.reasons.append(f"classifier_pooling is {pooling!r}; it must be cls or mean")
        if config.get("is_causal"):
            findings.reasons.append("it is a decoder (is_causal is set)")
        if any(layer.head_size % 2 for layer in layers):
            findings.reasons.append("rotary positions need heads of an even size")
        if spec.max_length > MOST_POSITIONS:
            findings.reasons.append(f"max_position_embeddings is over {MOST_POSITIONS}")
        head = spec.head.with_readout(mean_pooled=pooling == "mean" and spec.head.per_text)
        return replace(
            spec, layers=layers, head=head, positions=spec.max_length, pre_norm=True, gated=True
        )

    def saved_name(self, name: str, depth: int) -> str:
        """We keep a norm with the layer before it, so the last layer has the final one."""
        _, at, module = name.split(".", 2)
        if module != _NEXT_NORM:
            return name
        return "final_norm" if int(at) + 1 == depth else f"layers.{int(at) + 1}.attn_norm"

    def complete(self, config: Config, source: Tensors) -> None:
        unbiased = _unbiased(config) + ("decoder",) * (not config.get("decoder_bias", True))
        sizes = {name.removesuffix(".weight"): t.shape[:1] for name, t in source.left.items()}
        sizes["decoder"] = sizes.get(_WORDS, ())
        for module in [module for module in sizes if module.endswith(unbiased)]:
            if f"{module}.bias" in source.left:
                source.faults.setdefault("are ruled out by config.json", []).append(
                    f"{module}.bias"
                )
            source.left[f"{module}.bias"] = np.zeros(sizes[module], np.float32)

    def settings(self, network: Network) -> dict[str, Any]:
        spec = network.spec
        kinds = [_LOCAL if layer.window else _GLOBAL for layer in spec.layers]
        thetas = {kind: default for kind, (_, default) in _OLD_THETAS.items()}
        thetas |= {kind: layer.rope_theta for kind, layer in zip(kinds, spec.layers, strict=True)}
        return {
            "layer_types": kinds,
            "local_attention": 2 * max(layer.window for layer in spec.layers) or 128,
            "rope_parameters": {
                kind: {"rope_type": "default", "rope_theta": thetas[kind]} for kind in thetas
            },
            # transformers 4 reads these instead.
            **{key: thetas[kind] for kind, (key, _) in _OLD_THETAS.items()},
            "global_attn_every_n_layers": [*kinds, _GLOBAL].index(_GLOBAL, 1),
            "classifier_pooling": "mean" if spec.head.readout.mean_pooled else "cls",
            "classifier_activation": activation_name(spec.head.readout.activation),
            **_learned_biases(network),
        }

    def trimmed(self, network: Network, tensors: dict[str, Array]) -> dict[str, Array]:
        absent = tuple(f"{module}.bias" for module in _unbiased(_learned_biases(network)))
        return {name: tensor for name, tensor in tensors.items() if not name.endswith(absent)}


def _unbiased(config: Config) -> tuple[str, ...]:
    return tuple(end for key, (_, ends) in _BIASES.items() if not config.get(key) for end in ends)


def _learned_biases(network: Network) -> dict[str, bool]:
    """Training and pruning may give a value to a bias that began as zeros."""
    held = [n.removesuffix(".bias") for n, t in network.weights.items() if ".bias" in n and t.any()]
    return {key: any(name.endswith(ends) for name in held) for key, (ends, _) in _BIASES.items()}


def _layer_kinds(config: Config, depth: int, findings: Findings) -> list[tuple[str, float]]:
    """Whether each layer is local or global, and the base of its rotary frequencies."""
    every = findings.number(config, "global_attn_every_n_layers", 3)
    usual = [_LOCAL if at % every else _GLOBAL for at in range(depth)]
    kinds = config.get("layer_types") or usual
    if not isinstance(kinds, list) or len(kinds) != depth or set(map(str, kinds)) - {*_OLD_THETAS}:
        findings.reasons.append(f"layer_types must give {_GLOBAL} or {_LOCAL} for each layer")
        kinds = usual
    thetas = {kind: _theta(config, kind, findings) for kind in dict.fromkeys(kinds)}
    return [(kind, thetas[kind]) for kind in kinds]


def _theta(config: Config, kind: str, findings: Findings) -> float:
    """transformers 5 writes `rope_parameters`, and 4 a key for each kind of layer."""
    by_kind = config.get("rope_parameters") or {}
    stated = by_kind.get(kind) or {} if isinstance(by_kind, Mapping) else by_kind
    plain = isinstance(stated, Mapping) and stated.get("rope_type", "default") == "default"
    if not plain or config.get("rope_scaling"):
        findings.reasons.append("its rotary positions are scaled; only 'default' is supported")
    elif "rope_theta" in stated:
        return float(findings.number(stated, "rope_theta", 1.0))
    unset = config.get("local_rope_theta", 0) is None  # then version 4 takes the global one
    return float(findings.number(config, *_OLD_THETAS[_GLOBAL if unset else kind]))


MODERNBERT = Family(
    class_prefix="ModernBert",
    tensor_prefix="model",
    settings={
        "layers": ("num_hidden_layers", 22),
        "heads": ("num_attention_heads", 12),
        "width": ("hidden_size", 768),
        "positions": ("max_position_embeddings", 8192),
        "activation": ("hidden_activation", "gelu"),
        "norm_epsilon": ("norm_eps", 1e-5),
    },
    modules={"embeddings.words": _WORDS, "embeddings.norm": "embeddings.norm"},
    block_path="layers.{group}",
    block_modules={
        "qkv": "attn.Wqkv",
        "mix": "attn.Wo",
        "attention_norm": "mlp_norm",
        "expand": "mlp.Wi",
        "contract": "mlp.Wo",
        "output_norm": _NEXT_NORM,
    },
    heads={
        **dict.fromkeys(("classification", "multiple-choice", "tagging", "answering"), _HEAD),
        "fill-mask": replace(_HEAD, output="decoder", transforms=False),
    },
    irrelevant_settings=frozenset(
        {"position_embedding_type", "layer_norm_eps", "hidden_act", "initializer_cutoff_factor"}
        | {"deterministic_flash_attn", "reference_compile", "repad_logits_with_grad"}
        | {"sparse_prediction", "sparse_pred_ignore_index"}
    ),
    adapter=ModernBert(),
)
