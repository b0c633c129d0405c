"""The heads that follow pooling.

`fit`'s weighs a text's likeness to stored examples. SetFit's is one matrix.
"""

from collections.abc import Mapping

import numpy as np

from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.format.head import Linear
from edgebert_runtime.format.spec import Array

# Against the log of the top probability. Tuned on a part of BANKING77's training split.
_NEAREST_WEIGHT = 2.0
_OUTSIDE_WEIGHT = 8.0


def linear_logits(vectors: Array, weights: Mapping[str, Array], kind: Linear) -> Array:
    logits: Array = vectors @ weights["head.output.weight"] + weights["head.output.bias"]
    # One-vs-rest divides each sigmoid by their sum, which is the softmax of their logarithms.
    return -np.logaddexp(0, -logits) if kind == "one_vs_rest" else logits


def read_fitted(vector: Array, weights: Mapping[str, Array]) -> tuple[Array, Array]:
    """A pooled vector's logits, and its nearness to what the head learned from."""

    def linear(x: Array, name: str) -> Array:
        product: Array = x @ weights[f"head.{name}.weight"] + weights[f"head.{name}.bias"]
        return product

    log_kernel = linear(unit_length(vector), "anchors")
    kernel = np.exp(log_kernel)
    return linear(kernel, "output"), nearness(log_kernel.max(), linear(kernel, "outside"))


def nearness(log_nearest: Array, outside: Array) -> Array:
    """`outside` is the score for being like the examples that were given as out of scope."""
    found: Array = _NEAREST_WEIGHT * log_nearest - _OUTSIDE_WEIGHT * np.maximum(outside, 0)
    return found
