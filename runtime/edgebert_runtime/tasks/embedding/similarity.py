"""How near two vectors are, by the measure that a model was trained with."""

import numpy as np

from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.format.spec import Array


def comparable(vectors: Array, similarity: str) -> Array:
    """Vectors as `nearness` takes them."""
    return unit_length(vectors) if similarity == "cosine" else vectors


def nearness(rows: Array, others: Array, similarity: str) -> Array:
    """A score for each row, against one vector or a row of its own. A distance is negated."""
    scores: Array
    if similarity in ("cosine", "dot"):
        scores = rows @ others if others.ndim == 1 else (rows * others).sum(axis=1)
    else:
        scores = -np.linalg.norm(rows - others, ord=1 if similarity == "manhattan" else 2, axis=1)
    return scores
