"""Add a fitted head to an embedder's file, or take it off. The graphs stay as they are."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from edgebert_runtime.errors import ModelFileError
from edgebert_runtime.fitting.head import FittedHead
from edgebert_runtime.format.modelfile import ALIGNMENT, TOKENIZER, ModelFile, aligned_bytes
from edgebert_runtime.format.schema import FITTED
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.format.versions import oldest_version
from edgebert_runtime.version import __version__


def embedder_in(file: ModelFile) -> ModelFile:
    """The file itself, or the embedder that `fit` made it from."""
    head, manifest = file.spec.head, file.manifest
    if head.task == "embedding":
        return file
    if not head.fitted:
        raise ModelFileError(
            f"fit needs an embedder, and this file holds {TASKS[head.task].description}. Convert "
            "one, such as sentence-transformers/all-MiniLM-L6-v2."
        )
    tensors = {n: at for n, at in manifest["tensors"].items() if n.rpartition(".")[0] not in FITTED}
    end = min(at[2] for name, at in manifest["tensors"].items() if name not in tensors)
    bare = replace(head, task="embedding", labels=(), problem="single_label", fitted=False)
    return _changed(file, bare, file.weights[:end], {"tensors": tensors})


def with_head(embedder: ModelFile, fitted: FittedHead) -> ModelFile:
    """The head's tensors follow the others, whose offsets the graphs hold."""
    tensors, end = dict(embedder.manifest["tensors"]), len(embedder.weights)
    for name, tensor in fitted.tensors.items():
        end += -end % ALIGNMENT
        tensors[name] = [tensor.dtype.name, tensor.shape, end]
        end += tensor.nbytes
    weights = aligned_bytes(end)
    weights[: len(embedder.weights)], weights[len(embedder.weights) :] = embedder.weights, 0
    for name, tensor in fitted.tensors.items():
        weights[tensors[name][2] :][: tensor.nbytes] = tensor.reshape(-1).view("uint8")

    report = fitted.report
    head = replace(
        embedder.spec.head,
        task="classification",
        labels=tuple(report.labels),
        problem="multi_label" if report.problem == "multi_label" else "single_label",
        fitted=True,
    )
    made = {"made_by": "fit", "fitted_on": report.texts, "cross_validated": report.accuracy}
    changes = {
        "tensors": tensors,
        "origin": {**embedder.manifest["origin"], **made},
        "familiarity": fitted.familiarity and fitted.familiarity.to_json(),
        "written_by": __version__,
    }
    return _changed(embedder, head, weights, changes)


def _changed(file: ModelFile, head: Head, weights: Array, changes: Mapping[str, Any]) -> ModelFile:
    spec = replace(file.spec, head=head).to_json()
    identity = hashlib.sha256(json.dumps([spec, changes], sort_keys=True).encode())
    for name in sorted(file.members):
        identity.update(file.members[name])
    identity.update(weights.data)
    manifest = {
        **file.manifest,
        **changes,
        "spec": spec,
        "format_version": oldest_version(spec, file.members[TOKENIZER]),
        "hash": identity.hexdigest(),
    }
    return ModelFile(manifest, file.members, weights)
