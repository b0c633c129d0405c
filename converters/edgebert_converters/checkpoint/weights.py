"""Rename the encoder's tensors to ours."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.family import Family
from edgebert_converters.checkpoint.findings import Findings
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.format.spec import Array, Network, Spec

BUFFERS = ("embeddings.position_ids", "embeddings.token_type_ids")


def read_encoder(
    source: Tensors, spec: Spec, family: Family, block_paths: Mapping[str, str], findings: Findings
) -> Network:
    head_size = spec.layers[0].head_size
    width = spec.layers[0].heads * head_size
    weights = _embeddings(source, family, width)
    for block, path in block_paths.items():
        weights |= {f"{block}.{n}": t for n, t in _block(source, family, path, width).items()}

    # Pruning may have left a block with fewer heads than the configuration states.
    sizes = {block: len(weights[f"{block}.mix.weight"]) for block in block_paths}
    if any(size % head_size for size in sizes.values()):
        findings.reasons.append("its attention matrices do not divide into heads")
    layers = tuple(replace(layer, heads=sizes[layer.block] // head_size) for layer in spec.layers)
    return Network(replace(spec, layers=layers), weights)


def _embeddings(source: Tensors, family: Family, width: int) -> dict[str, Array]:
    names = family.modules
    projection = names.get("embeddings.projection")
    words = source.take(f"{names['embeddings.words']}.weight", None, None if projection else width)
    size = words.shape[1]
    weights = {
        "embeddings.words.weight": words,
        **source.norm("embeddings.norm", names["embeddings.norm"], size),
    }
    for table in ("embeddings.positions", "embeddings.segments"):
        if table in names:
            weights |= source.table(table, names[table], None, size)
    if projection and (family.always_projects or size != width):
        weights |= source.linear("embeddings.projection", projection, size, width)
    return weights


def _block(source: Tensors, family: Family, path: str, width: int) -> dict[str, Array]:
    names = {ours: f"{path}.{theirs}" for ours, theirs in family.block_modules.items()}
    query = source.linear("qkv", names["query"], width)
    attended = len(query["qkv.bias"])
    parts = [query, *(source.linear("qkv", names[n], width, attended) for n in ("key", "value"))]
    if source.faults:
        parts = [query]  # they may not fit together, and will not be used
    expand = source.linear("expand", names["expand"], width)
    return {
        **{name: np.concatenate([part[name] for part in parts], axis=-1) for name in query},
        **source.linear("mix", names["mix"], attended, width),
        **source.norm("attention_norm", names["attention_norm"], width),
        **expand,
        **source.linear("contract", names["contract"], len(expand["expand.bias"]), width),
        **source.norm("output_norm", names["output_norm"], width),
    }
