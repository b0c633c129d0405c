"""Assemble a model file: place its tensors, and give it a hash and a format version."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgebert_runtime.format.modelfile import TOKENIZER, ModelFile, aligned, aligned_bytes
from edgebert_runtime.format.packed import BITS, Packed
from edgebert_runtime.format.schema import fitted_tensors
from edgebert_runtime.format.spec import Array, Head, Spec
from edgebert_runtime.format.versions import PACKED_SINCE, oldest_version
from edgebert_runtime.version import __version__


class WeightStore:
    """A file's weights, each stored once however many graphs use it.

    `earlier` weights keep their offsets, which graphs may hold. Nothing new shares their bytes.
    """

    def __init__(self, earlier: Array | None = None) -> None:
        self._offsets: dict[bytes, int] = {}
        self._apart: dict[bytes, int] = {}
        self._parts = [] if earlier is None else [(0, earlier)]
        self._size = 0 if earlier is None else len(earlier)

    def _append(self, tensor: Array) -> int:
        offset = aligned(self._size)
        self._parts.append((offset, _bytes_of(tensor)))
        self._size = offset + tensor.nbytes
        return offset

    def place(self, tensor: Array) -> int:
        """The offset of these bytes, which are added unless they are already there."""
        if (key := _key(tensor)) not in self._offsets:
            self._offsets[key] = self._append(tensor)
        return self._offsets[key]

    def place_apart(self, tensor: Array) -> int:
        """For a tensor that will be packed. A graph may share its bytes, and no other tensor."""
        self._apart[_key(tensor)] = offset = self._append(tensor)
        return offset

    def place_constant(self, tensor: Array) -> int:
        """For a graph."""
        offset = self._apart.get(_key(tensor))
        return self.place(tensor) if offset is None else offset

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


def _bytes_of(tensor: Array) -> Array:
    return np.ascontiguousarray(tensor).reshape(-1).view(np.uint8)


def _key(tensor: Array) -> bytes:
    return hashlib.sha256(_bytes_of(tensor).data).digest()


def with_packed(
    tensors: Mapping[str, Any], weights: Array, packed: Mapping[str, Packed]
) -> tuple[dict[str, Any], Array]:
    """The reverse of `ModelFile.widened`. The `packed` tensors were placed first, and apart."""
    store, entries = WeightStore(), {}
    for name in sorted(packed, key=lambda name: tensors[name][2]):
        entries[name] = [
            f"int{packed[name].bits}",
            tensors[name][1],
            store.place_apart(packed[name].rows),
        ]
    end = aligned(max(tensors[name][2] + math.prod(tensors[name][1]) for name in packed))
    shift = store.place_apart(weights[end:]) - end
    moved = {name: [dtype, shape, at + shift] for name, (dtype, shape, at) in tensors.items()}
    return moved | entries, store.to_bytes()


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
    is_packed = any(dtype in BITS for dtype, _, _ in tensors.values())
    manifest = {
        **{key: value for key, value in facts.items() if key not in ("usage", "familiarity")},
        **content,
        "format_version": max(
            oldest_version(content["spec"], members[TOKENIZER]), PACKED_SINCE * is_packed
        ),
        "hash": identity.hexdigest(),
        "written_by": __version__,
    }
    return ModelFile(manifest, members, weights)


def with_head(file: ModelFile, head: Head, fitted: Mapping[str, Array] = {}) -> ModelFile:
    """The same graphs under another head. `fitted` has the tensors of its fitted head, if any.

    Those come last in the weights, so they are replaced without moving what the graphs point at.
    """
    tensors, weights = dict(file.manifest["tensors"]), file.weights
    if earlier := fitted_tensors(file.outline()):
        weights = weights[: min(tensors.pop(name)[2] for name in earlier)]
    if fitted:
        store = WeightStore(weights)
        tensors |= store.add(fitted)
        weights = store.to_bytes()
    return assemble(replace(file.spec, head=head), tensors, file.members, weights, file.manifest)
