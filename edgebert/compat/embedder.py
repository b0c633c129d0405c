"""`edgebert.Embedder`: the runtime's, with the calls of a SentenceTransformer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgebert.compat.arguments import refuse_others
from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Floats
from edgebert_runtime.tasks.embedding import embedder
from edgebert_runtime.tasks.embedding.similarity import comparable, nearness
from edgebert_runtime.tasks.model import Role, as_batch, check_count


class Embedder(embedder.Embedder):
    """Vectors for a text, or for each of its tokens."""

    def encode(
        self,
        inputs: str | Iterable[str] | None = None,
        prompt_name: str | None = None,
        prompt: str | None = None,
        *,
        normalize_embeddings: bool = False,
        truncate_dim: int | None = None,
        role: Role | None = None,
        **others: Any,
    ) -> Floats:
        """A vector for a text, or a matrix for a list. What it cannot honour raises InputError.

        It cuts a long text as the original does, so that the vectors of both fit in one store.
        """
        given = others.pop("sentences", None) if inputs is None else inputs  # its older name
        refuse_others(others, self)
        if truncate_dim is not None:
            self._check_width(truncate_dim)
        if prompt_name in ("query", "document") and prompt_name not in self.prompts and not prompt:
            prompt, prompt_name = "", None  # every SentenceTransformer has these two, if only empty
        texts = [given] if isinstance(given, str) else as_batch(given)
        # With no texts, an empty one tells the matrix's width.
        embedded = self.batch(
            texts or [""], prompt=prompt, prompt_name=prompt_name, role=role, windows=False
        )
        vectors: Floats = np.array([one.vector[:truncate_dim] for one in embedded])[: len(texts)]
        if normalize_embeddings:
            vectors = unit_length(vectors)
        return vectors[0] if isinstance(given, str) else vectors

    def encode_query(self, *inputs: Any, **arguments: Any) -> Floats:
        return self.encode(*inputs, role="query", **arguments)

    def encode_document(self, *inputs: Any, **arguments: Any) -> Floats:
        return self.encode(*inputs, role="document", **arguments)

    def similarity(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> Floats:
        """A matrix with a row for each of the first vectors. A distance is negated."""
        measure = self.similarity_fn_name
        rows, others = _matrices(embeddings1, embeddings2, measure)
        if measure in ("cosine", "dot"):
            return rows @ others.T
        # Row by row, since all the differences at once would take a vector's room for each score.
        scores = np.array([nearness(others, row, measure) for row in rows], np.float32)
        return scores.reshape(len(rows), len(others))

    def similarity_pairwise(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> Floats:
        """A score for each of the first vectors, against the one in the same place."""
        rows, others = _matrices(embeddings1, embeddings2, self.similarity_fn_name)
        if len(rows) != len(others) and 1 not in (len(rows), len(others)):
            raise InputError(f"There are {len(rows)} vectors, and then {len(others)}. Match them.")
        return nearness(rows, others, self.similarity_fn_name)

    def get_embedding_dimension(self) -> int:
        return len(self(""))

    get_sentence_embedding_dimension = get_embedding_dimension

    @property
    def max_seq_length(self) -> int:
        return self.max_length

    @max_seq_length.setter
    def max_seq_length(self, _: int) -> None:
        raise InputError("A model file fixes its length. See `edgebert convert --max-length`.")

    def _check_width(self, truncate_dim: int) -> None:
        check_count(truncate_dim, "truncate_dim")
        kept = self._info["dimensions"]
        if kept and truncate_dim > kept:
            raise InputError(
                f"This file keeps only the first {kept} numbers of a vector. For {truncate_dim}, "
                "convert its checkpoint with a larger `edgebert convert --dimensions`."
            )


def _matrices(first: ArrayLike, second: ArrayLike, similarity: str) -> tuple[Floats, Floats]:
    advice = "Give vectors of one length, or matrices of them, as `encode` makes."
    try:
        rows, others = (np.atleast_2d(np.asarray(given, np.float32)) for given in (first, second))
    except (TypeError, ValueError):
        raise InputError(advice) from None
    if rows.ndim != 2 or rows.shape[1:] != others.shape[1:]:
        raise InputError(advice)
    return comparable(rows, similarity), comparable(others, similarity)
