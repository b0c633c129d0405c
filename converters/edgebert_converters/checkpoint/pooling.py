"""What a sentence-transformers checkpoint does around its encoder: prompt, pool, map, normalise."""

import json
import re
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.findings import Findings
from edgebert_converters.checkpoint.source import Source
from edgebert_converters.checkpoint.tensor_files import read_tensors
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.format.spec import Activation, Head, Network, Pooling, Similarity
from edgebert_runtime.tokenizer import Tokenizer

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
_MODULES = ("Transformer", "Pooling", "Dense", "Normalize", "Dropout")
_ORDER = re.compile(r"(Transformer )?(Pooling (Dense |Dropout )*(Normalize )?)?")


def read_embedding_head(source: Source, findings: Findings) -> Head:
    """A checkpoint that says nothing gets the plain mean, as sentence-transformers gives it."""
    head, modules = _read_prompts(source, findings), _modules(source)
    for kind, folder in modules:
        if kind == "Pooling":
            head = _with_pooling(head, source, folder, findings)
        elif kind == "Dense":
            head = replace(head, dense=(*head.dense, _dense_activation(source, folder, findings)))
        elif kind == "Normalize":
            head = replace(head, normalize=True)
    kinds = [kind for kind, _ in modules]
    if unknown := [kind for kind in kinds if kind not in _MODULES]:
        findings.reasons.append(f"its sentence-transformers modules {unknown} are not supported")
    elif not _ORDER.fullmatch("".join(f"{kind} " for kind in kinds)):
        findings.reasons.append(f"its sentence-transformers modules are in an odd order: {kinds}")
    return head


def with_dense_layers(network: Network, source: Source, findings: Findings) -> Network:
    weights, size = dict(network.weights), network.width
    folders = [folder for kind, folder in _modules(source) if kind == "Dense"]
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


def with_stated_casing(tokenizer: Tokenizer, source: Source) -> Tokenizer:
    """sentence-transformers may lower-case the text ahead of a cased tokenizer."""
    lowers = source.json("sentence_bert_config.json").get("do_lower_case")
    if not lowers or tokenizer.description["lowercase"]:
        return tokenizer
    document = json.loads(tokenizer.to_json())
    steps = [{"type": "Lowercase"}, *filter(None, [document["normalizer"]])]
    document["normalizer"] = {"type": "Sequence", "normalizers": steps}
    return Tokenizer.from_json(json.dumps(document))


def _modules(source: Source) -> list[tuple[str, str]]:
    """Each module's kind and folder."""
    entries = [e if isinstance(e, dict) else {} for e in source.json("modules.json", list)]
    return [(str(e.get("type")).rpartition(".")[2], str(e.get("path"))) for e in entries]


def _read_prompts(source: Source, findings: Findings) -> Head:
    settings = source.json("config_sentence_transformers.json")
    head = Head(
        "embedding",
        prompts=settings.get("prompts") or {},
        default_prompt=settings.get("default_prompt_name"),
    )
    if not head.is_valid():
        findings.reasons.append("its prompts are not texts by name, or lack default_prompt_name")
    if settings.get("truncate_dim"):
        findings.reasons.append("it cuts its vectors short (truncate_dim)")
    similarity = settings.get("similarity_fn_name") or "cosine"
    if not isinstance(similarity, str) or similarity not in _SIMILARITIES:
        findings.reasons.append(
            f"its similarity is {similarity!r}; supported: {', '.join(_SIMILARITIES)}"
        )
        return head
    return replace(head, similarity=_SIMILARITIES[similarity])


def _with_pooling(head: Head, source: Source, folder: str, findings: Findings) -> Head:
    config = source.json(f"{folder}/config.json")
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = config.get("pooling_mode") or flags
    joined = "+".join(map(str, modes)) if isinstance(modes, list) else str(modes)
    mode = re.sub("pooling_mode_|_tokens?", "", joined)
    if mode not in _POOLINGS:
        findings.reasons.append(f"its pooling is {mode!r}; supported: {', '.join(_POOLINGS)}")
    include_prompt = bool(config.get("include_prompt", True))
    return replace(head, pooling=_POOLINGS.get(mode, "mean"), include_prompt=include_prompt)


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
