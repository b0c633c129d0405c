"""Write an export beside its place, check it, and only then move it there."""

import json
import os
from pathlib import Path

from edgebert_converters.export import formats
from edgebert_converters.export.hub_files import model_config, tokenizer_config
from edgebert_converters.export.reference import checked_reference
from edgebert_runtime.atomic import check_not_input, replacing
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import FittedHead
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Network

_REFERENCE = "reference.json"
_DENSE_LAYERS = "dense.safetensors"
_FITTED_HEAD = "head.safetensors"
_OUR_FILES = {
    _FITTED_HEAD,
    _DENSE_LAYERS,
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    _REFERENCE,
    formats.ONNX_MODEL,
    formats.OPENVINO_MODEL,
    formats.OPENVINO_WEIGHTS,
}


def write_export(file: ModelFile, output: Path, format: str) -> list[Path]:
    """Replaces an empty folder or an earlier export, and nothing else."""
    if Path.cwd().is_relative_to(os.path.realpath(output)):
        raise InputError("An export is a folder of its own. Name a new one, such as -o exported.")
    check_not_input(output, file.path)
    with replacing(output, folder=True) as draft:
        _check_replaceable(output)
        _fill(draft, file, format)
        _check_replaceable(output)
    return [output / name for name in sorted(_file_names(output))]


def _fill(folder: Path, file: ModelFile, format: str) -> None:
    network, tokenizer = file.network(), file.tokenizer()
    documents = {
        _REFERENCE: checked_reference(file, formats.WRITERS[format](file, folder)),
        "config.json": model_config(network),
        "tokenizer_config.json": tokenizer_config(network, tokenizer),
    }
    for name, content in documents.items():
        (folder / name).write_bytes(json.dumps(content, indent=1).encode() + b"\n")
    (folder / "tokenizer.json").write_bytes(tokenizer.to_json().encode())
    if network.spec.head.dense_layers:
        _save_outside_graph(network, "head.dense", folder / _DENSE_LAYERS)
    if network.spec.head.step(FittedHead):
        _save_outside_graph(network, ("head.anchors", "head.output"), folder / _FITTED_HEAD)


def _save_outside_graph(network: Network, prefix: str | tuple[str, ...], path: Path) -> None:
    """The tensors that follow the pooling."""
    from safetensors.numpy import save

    kept = {n.removeprefix("head."): t for n, t in network.weights.items() if n.startswith(prefix)}
    path.write_bytes(save(kept))


def _check_replaceable(folder: Path) -> None:
    names = _file_names(folder)
    if names and not (_REFERENCE in names and names <= _OUR_FILES):
        raise InputError(
            f"{folder} holds files that are not an earlier export. Name a new or empty folder."
        )


def _file_names(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}
