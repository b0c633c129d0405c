"""Vectors for a text, or for each of its tokens, from a bare encoder."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgebert_runtime.batching import Row, run_lazily, run_rows
from edgebert_runtime.model import Model, as_batch
from edgebert_runtime.spec import Array, Floats


@dataclass(frozen=True, eq=False)
class Embedding:
    """NumPy reads it as its `vector`, so `np.array(embed.batch(texts))` is a matrix."""

    vector: Floats
    truncated: bool

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.vector, dtype) if copy else np.asarray(self.vector, dtype)

    def __len__(self) -> int:
        return len(self.vector)


@dataclass(frozen=True, eq=False)
class TokenEmbeddings:
    """The last hidden state of each token. Special tokens have the offsets (0, 0)."""

    vectors: Floats
    offsets: list[tuple[int, int]]
    truncated: bool


class Embedder(Model):
    task = "embedding"

    def __call__(self, text: str) -> Embedding:
        """One vector, pooled and normalised as the checkpoint states; by default the mean."""
        return self.batch([text])[0]

    def batch(self, texts: Iterable[str]) -> list[Embedding]:
        rows = (
            Row(*self.tokenizer.frame(self._leading(text)[1], max_length=self.max_length))
            for text in as_batch(texts)
        )
        with self._engine.in_use() as run:
            pooled = run_lazily(
                lambda *batch: self._pool(run(*batch)), ((row, row.truncated) for row in rows)
            )
            return [Embedding(vector, truncated) for vector, truncated in pooled]

    def tokens(self, text: str) -> TokenEmbeddings:
        encoding = self.tokenizer.encode(self._leading(text)[0], max_length=self.max_length)
        (vectors,) = run_rows(self._engine.run, [Row(encoding.ids, encoding.type_ids)])
        return TokenEmbeddings(vectors, encoding.offsets, encoding.truncated)

    def _pool(self, states: Array) -> Array:
        head = self._spec.head
        if head.pooling == "first":
            vectors = states[:, 0].copy()
        else:
            vectors = states.mean(axis=1) if head.pooling == "mean" else states.max(axis=1)
        if head.normalize:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors
