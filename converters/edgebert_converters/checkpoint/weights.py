"""Rename a checkpoint's tensors to ours. Each one is used, known to be unused, or refused."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.families import Family
from edgebert_converters.checkpoint.settings import Findings, no_head, unnamed_labels
from edgebert_runtime.spec import Array, Network, Spec

_BUFFERS = ("embeddings.position_ids", "embeddings.token_type_ids")
_TASK_HEADS = ("classifier", "qa_outputs")
_NAMES_SHOWN = 6


class _Tensors:
    """Hands each tensor out once, and remembers what is wrong with them."""

    def __init__(self, tensors: dict[str, Array], prefix: str) -> None:
        self.left = {_plain_name(name, prefix): tensors.pop(name) for name in list(tensors)}
        self.faults: dict[str, list[str]] = {}

    def take(self, name: str, *shape: int | None) -> Array:
        """A float32 tensor. `None` in `shape` admits any size."""
        tensor = self.left.pop(name, None)
        if tensor is None:
            fault = "are missing"
        elif tensor.ndim != len(shape) or not all(
            actual == (size or actual) > 0 for size, actual in zip(shape, tensor.shape, strict=True)
        ):
            fault = "have a shape that does not fit the configuration"
        elif "float" not in tensor.dtype.name:
            fault = "are not floating-point"
        elif np.isfinite(tensor := tensor.astype(np.float32, copy=False)).all():
            return tensor
        else:
            fault = "hold NaN or infinity"
        self.faults.setdefault(fault, []).append(name)
        return np.zeros([0] * len(shape), np.float32)  # lets the search for faults go on

    def linear(self, name: str, inputs: int, outputs: int | None = None) -> dict[str, Array]:
        weight = self.take(f"{name}.weight", outputs, inputs)
        return {"weight": weight.T, "bias": self.take(f"{name}.bias", len(weight))}

    def norm(self, name: str, width: int) -> dict[str, Array]:
        return {
            "gain": self.take(f"{name}.weight", width),
            "bias": self.take(f"{name}.bias", width),
        }


def _plain_name(name: str, prefix: str) -> str:
    module, _, kind = name.removeprefix(f"{prefix}.").rpartition(".")
    return f"{module}.{ {'gamma': 'weight', 'beta': 'bias'}.get(kind, kind) }"


def read_network(
    tensors: dict[str, Array],
    spec: Spec,
    family: Family,
    block_paths: Mapping[str, str],
    findings: Findings,
) -> Network:
    """Empties `tensors` as it goes, so that the model is in memory only once."""
    source = _Tensors(tensors, prefix=spec.family)
    head, head_size = spec.head, spec.layers[0].head_size
    width = spec.layers[0].heads * head_size
    modules = _embeddings(source, family, width)
    for block, path in block_paths.items():
        for name, module in _block(source, family, path, width).items():
            modules[f"{block}.{name}"] = module

    # Pruning may have left a block with fewer heads than the configuration states.
    sizes = {block: len(modules[f"{block}.mix"]["weight"]) for block in block_paths}
    if any(size % head_size for size in sizes.values()):
        findings.reasons.append("its attention matrices do not divide into heads")
    layers = tuple(replace(layer, heads=sizes[layer.block] // head_size) for layer in spec.layers)

    unused = [*family.unused, family.pooler]
    if head.task == "embedding":
        unused += _TASK_HEADS
    elif "classifier.weight" not in source.left:
        findings.reasons.append(no_head(head.task))
    else:
        if head.task == "classification":
            modules["head.pooler"] = source.linear(family.pooler, width, width)
        modules["head.output"] = source.linear("classifier", width, len(head.labels) or None)
        count = len(modules["head.output"]["bias"])
        head = replace(head, labels=head.labels or unnamed_labels(count))

    expected = (*_BUFFERS, *(f"{module}." for module in unused))
    source.faults["are of no known use"] = [n for n in source.left if not n.startswith(expected)]
    for fault, names in source.faults.items():
        if names:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            findings.reasons.append(f"these tensors {fault}: {names[:_NAMES_SHOWN]}{more}")

    weights = {f"{name}.{kind}": t for name, parts in modules.items() for kind, t in parts.items()}
    return Network(replace(spec, layers=layers, head=head), weights)


def _embeddings(source: _Tensors, family: Family, width: int) -> dict[str, dict[str, Array]]:
    names = family.modules
    projection = names.get("embeddings.projection")
    words = source.take(f"{names['embeddings.words']}.weight", None, None if projection else width)
    size = words.shape[1]
    modules = {
        "embeddings.words": {"weight": words},
        "embeddings.norm": source.norm(names["embeddings.norm"], size),
    }
    for table in ("embeddings.positions", "embeddings.segments"):
        if table in names:
            modules[table] = {"weight": source.take(f"{names[table]}.weight", None, size)}
    if projection:
        modules["embeddings.projection"] = source.linear(projection, size, width)
    return modules


def _block(source: _Tensors, family: Family, path: str, width: int) -> dict[str, dict[str, Array]]:
    names = {ours: f"{path}.{theirs}" for ours, theirs in family.block_modules.items()}
    query = source.linear(names["query"], width)
    attended = len(query["bias"])
    parts = [query, *(source.linear(names[name], width, attended) for name in ("key", "value"))]
    if source.faults:
        parts = [query]  # they may not fit together, and will not be used
    expand = source.linear(names["expand"], width)
    return {
        "qkv": {kind: np.concatenate([part[kind] for part in parts], axis=-1) for kind in query},
        "mix": source.linear(names["mix"], attended, width),
        "attention_norm": source.norm(names["attention_norm"], width),
        "expand": expand,
        "contract": source.linear(names["contract"], len(expand["bias"]), width),
        "output_norm": source.norm(names["output_norm"], width),
    }
