"""Assemble a model file: place its tensors, and give it a hash and a format version."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgebert_runtime.format.modelfile import ALIGNMENT, TOKENIZER, ModelFile, aligned_bytes
from edgebert_runtime.format.schema import fitted_tensors
from edgebert_runtime.format.spec import Array, Head, Spec
from edgebert_runtime.format.versions import oldest_version
from edgebert_runtime.version import __version__


class WeightStore:
    """A file's weights, each stored once however many graphs use it.

    `earlier` weights keep their offsets, which graphs may hold. Nothing new shares their bytes.
    """

    def __init__(self, earlier: Array | None = None) -> None:
        self._offsets: dict[bytes, int] = {}
        self._parts = [] if earlier is None else [(0, earlier)]
        self._size = 0 if earlier is None else len(earlier)

    def place(self, tensor: Array) -> int:
        """The offset of these bytes, which are added unless they are already there."""
        content = np.ascontiguousarray(tensor).reshape(-1).view(np.uint8)
        key = hashlib.sha256(content.data).digest()
        if key not in self._offsets:
            offset = self._size + -self._size % ALIGNMENT
            self._offsets[key] = offset
            self._parts.append((offset, content))
            self._size = offset + len(content)
        return self._offsets[key]

    def add(self, tensors: Mapping[str, Array]) -> dict[str, list[Any]]:
        """Place tensors, and give their entries for the manifest: type, shape and offset."""
        return {
            name: [tensor.dtype.name, tensor.shape, self.place(tensor)]
            for name, tensor in sorted(tensors.items())
        }

    def to_bytes(self) -> Array:
        blob = aligned_bytes(self._size)
        blob.fill(0)
        for offset, content in self._parts:
            blob[offset : offset + len(content)] = content
        return blob


def assemble(
    spec: Spec,
    tensors: Mapping[str, Any],
    members: Mapping[str, bytes],
    weights: Array,
    facts: Mapping[str, Any],
) -> ModelFile:
    """The hash covers all that shapes an answer. `facts` are the rest of the manifest."""
    content = {**spec.to_manifest(), "tensors": tensors}
    identity = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name in sorted(members):
        identity.update(members[name])
    identity.update(weights.data)
    manifest = {
        **{key: value for key, value in facts.items() if key not in ("usage", "familiarity")},
        **content,
        "format_version": oldest_version(content["spec"], members[TOKENIZER]),
        "hash": identity.hexdigest(),
        "written_by": __version__,
    }
    return ModelFile(manifest, members, weights)


def with_head(file: ModelFile, head: Head, fitted: Mapping[str, Array] = {}) -> ModelFile:
    """The same graphs under another head. `fitted` has the tensors of its fitted head, if any.

    Those come last in the weights, so they are replaced without moving what the graphs point at.
    """
    tensors, weights = dict(file.manifest["tensors"]), file.weights
    if earlier := fitted_tensors(file.network()):
        weights = weights[: min(tensors.pop(name)[2] for name in earlier)]
    if fitted:
        store = WeightStore(weights)
        tensors |= store.add(fitted)
        weights = store.to_bytes()
    return assemble(replace(file.spec, head=head), tensors, file.members, weights, file.manifest)
