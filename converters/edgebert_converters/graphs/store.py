"""The weights of a model file, each stored once however many graphs use it."""

import hashlib

import numpy as np

from edgebert_runtime.format.modelfile import ALIGNMENT, aligned_bytes
from edgebert_runtime.format.spec import Array


class WeightStore:
    def __init__(self) -> None:
        self._offsets: dict[bytes, int] = {}
        self._parts: list[tuple[int, Array]] = []
        self._size = 0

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

    def to_bytes(self) -> Array:
        blob = aligned_bytes(self._size)
        blob.fill(0)
        for offset, content in self._parts:
            blob[offset : offset + len(content)] = content
        return blob
