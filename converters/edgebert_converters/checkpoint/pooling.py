"""What a sentence-transformers checkpoint does after its encoder: pool, map, normalise, cut."""

import re
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.files import MODEL_SETTINGS
from edgebert_converters.checkpoint.findings import Findings
from edgebert_converters.checkpoint.layout import sentence_modules
from edgebert_converters.checkpoint.source import Source
from edgebert_converters.checkpoint.tensor_files import read_tensors
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.errors import option
from edgebert_runtime.format.head import (
    Activation,
    Dense,
    Head,
    Normalize,
    Pool,
    Pooling,
    Similarity,
    Truncate,
)
from edgebert_runtime.format.spec import Network
from edgebert_runtime.format.tasks import TASKS

_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "cls": "first",
    "max": "max",
    "mean_sqrt_len": "mean_sqrt_len",
    "weightedmean": "weighted_mean",
    "lasttoken": "last",
}
_SIMILARITIES: dict[str, Similarity] = {
    "cosine": "cosine",
    "dot": "dot",
    "euclidean": "euclidean",
    "manhattan": "manhattan",
}
_DENSE_ACTIVATIONS: dict[str, Activation | None] = {
    "Identity": None,
    "Tanh": "tanh",
    "ReLU": "relu",
    "GELU": "gelu",
    "SiLU": "silu",
}
_DENSE_SETTINGS = ("in_features", "out_features", "bias", "activation_function")
_POOLING_SETTINGS = re.compile(r"pooling_mode(_.*)?|include_prompt|(word_)?embedding_dimension")
_MODULES = ("Transformer", "Pooling", "Dense", "Normalize", "Dropout")
_ORDER = re.compile(r"(Transformer )?(Pooling (Dense |Dropout )*(Normalize )?)?")


def read_embedding_head(source: Source, findings: Findings) -> Head:
    """A checkpoint that says nothing gets the plain mean, as sentence-transformers gives it."""
    head, modules = _read_settings(source, findings), sentence_modules(source)
    for kind, folder in modules:
        if kind == "Pooling":
            head = head.with_steps(_read_pool(source, folder, findings))
        elif kind == "Dense":
            layer = Dense(len(head.dense_layers), _dense_activation(source, folder, findings))
            head = head.with_steps(*head.dense_layers, layer)
        elif kind == "Normalize":
            _check_normalize(source, folder, findings)
            head = head.with_steps(Normalize())
    kinds = [kind for kind, _ in modules]
    if unknown := [kind for kind in kinds if kind not in _MODULES]:
        findings.reasons.append(f"its sentence-transformers modules {unknown} are not supported")
    elif not _ORDER.fullmatch("".join(f"{kind} " for kind in kinds)):
        findings.reasons.append(f"its sentence-transformers modules are in an odd order: {kinds}")
    else:
        paths = (str(entry["type"]) for entry in source.json("modules.json", list))
        for path in (path for path in paths if not path.startswith("sentence_transformers.")):
            findings.ignored.append(
                f"Its own module {path!r} was read as the usual one of that name."
            )
    return head


def with_dense_layers(network: Network, source: Source, findings: Findings) -> Network:
    weights, size = dict(network.weights), network.width
    folders = [folder for kind, folder in sentence_modules(source) if kind == "Dense"]
    for index, folder in enumerate(folders):
        saved = read_tensors(source.weight_files(folder))
        tensors = Tensors({f"{folder}/{name}": tensor for name, tensor in saved.items()}, "")
        matrix = tensors.take(f"{folder}/linear.weight", None, size)
        size, has_bias = len(matrix), source.json(f"{folder}/config.json").get("bias", True)
        weights[f"head.dense{index}.weight"] = matrix.T
        weights[f"head.dense{index}.bias"] = (
            tensors.take(f"{folder}/linear.bias", size) if has_bias else np.zeros(size, np.float32)
        )
        tensors.report(findings)
    return replace(network, weights=weights)


def with_dimensions(network: Network, wanted: int | None, findings: Findings) -> Network:
    """Apply `--dimensions`. A checkpoint's own number may be too large, and then cuts nothing."""
    head = network.spec.head
    if "dimensions" not in TASKS[head.task].settings:
        if wanted is not None:
            findings.reasons.append(f"{option('dimensions')} applies to embedders; leave it out")
        return network
    size = network.uncut_vector_size
    if wanted is not None and wanted > size:
        findings.reasons.append(
            f"{option('dimensions')} is {wanted}, and its vectors have only {size}"
        )
    kept = int(wanted or network.vector_size)
    head = head.with_steps(Truncate(kept)) if kept < size else head.without(Truncate)
    return network.with_head(head)


def _read_settings(source: Source, findings: Findings) -> Head:
    settings = source.json(MODEL_SETTINGS)
    dimensions = settings.get("truncate_dim")
    head = Head("embedding", steps=(Truncate(dimensions),) if dimensions else ())
    if not head.is_valid():
        findings.reasons.append(f"truncate_dim is {dimensions!r}; it must be a whole number")
    similarity = settings.get("similarity_fn_name") or "cosine"
    if not isinstance(similarity, str) or similarity not in _SIMILARITIES:
        findings.reasons.append(
            f"its similarity is {similarity!r}; supported: {', '.join(_SIMILARITIES)}"
        )
        return head
    return head.with_usage(similarity=_SIMILARITIES[similarity])


def _read_pool(source: Source, folder: str, findings: Findings) -> Pool:
    config = source.json(f"{folder}/config.json")
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or flags
    joined = "+".join(map(str, modes)) if isinstance(modes, list) else str(modes)
    mode = re.sub("pooling_mode_|_tokens?", "", joined)
    if mode not in _POOLINGS:
        findings.reasons.append(f"its pooling is {mode!r}; supported: {', '.join(_POOLINGS)}")
    findings.ignore(
        f"These settings of {folder}", (k for k in config if not _POOLING_SETTINGS.fullmatch(k))
    )
    return Pool(_POOLINGS.get(mode, "mean"), bool(config.get("include_prompt", True)))


def _check_normalize(source: Source, folder: str, findings: Findings) -> None:
    config = source.json(f"{folder}/config.json") if folder else {}
    ends = {"module_input_name", "module_output_name"}
    for key in sorted(ends):
        if config.get(key) not in (None, "sentence_embedding"):
            findings.reasons.append(f"{folder} sets {key}, which is not supported")
    findings.ignore(f"These settings of {folder}", config.keys() - ends)


def _dense_activation(source: Source, folder: str, findings: Findings) -> Activation | None:
    config = source.json(f"{folder}/config.json")
    path = str(config.get("activation_function", "torch.nn.Tanh"))
    name = path.rpartition(".")[2]
    if not path.startswith("torch.") or name not in _DENSE_ACTIVATIONS:
        findings.reasons.append(f"{folder} has the unsupported activation {path!r}")
    for key, value in config.items():
        if key not in _DENSE_SETTINGS and value and value != "sentence_embedding":
            findings.reasons.append(f"{folder} sets {key}, which is not supported")
    return _DENSE_ACTIVATIONS.get(name)
