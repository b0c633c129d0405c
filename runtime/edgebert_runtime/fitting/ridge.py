"""Kernel ridge regression on unit vectors, with leave-one-out scores in closed form.

One eigendecomposition serves every penalty, and nothing iterates. On a few examples a label it
is as accurate as logistic regression or more so.
"""

from typing import NamedTuple

import numpy as np

from edgebert_runtime.format.spec import Array

# The examples that the head keeps, to compare a text with. All of them teach it.
MOST_ANCHORS = 2048
# The kernel of two texts at the data's mean distance is exp(-_DECAY).
_DECAY = 2.0
# The first stands where nothing can be cross-validated.
_PENALTIES = (0.1, 0.01, 0.03, 0.3, 1.0, 3.0, 10.0)
_ROWS_AT_ONCE = 2048


class Ridge(NamedTuple):
    """Its scores are `exp(sharpness * (vector @ anchors.T - 1)) @ weights`."""

    anchors: Array
    sharpness: float
    weights: Array
    penalty: float
    # For each row that was asked for, as if that row had not been there:
    held_scores: Array
    held_nearest: Array  # the log of the largest kernel value


def fit_ridge(vectors: Array, targets: Array, held: Array) -> Ridge:
    """The leading rows become anchors. The penalty is the best for the rows numbered in `held`."""
    anchors = vectors[:MOST_ANCHORS]
    spread = 1 - float(np.square(vectors.mean(axis=0)).sum())
    sharpness = _DECAY / max(spread, 1e-3)

    def log_kernel(rows: Array) -> Array:
        logs: Array = sharpness * (rows.astype(np.float64) @ anchors.T - 1)
        return logs

    # `kernel @ basis` has orthogonal columns, whose squared lengths are `sizes`.
    sizes, axes = np.linalg.eigh(np.exp(log_kernel(anchors)))
    kept = sizes > 1e-6
    sizes, axes = sizes[kept], axes[:, kept]
    basis, near = axes / np.sqrt(sizes), log_kernel(vectors[held])
    if len(vectors) == len(anchors):
        features = axes * np.sqrt(sizes)
        features, moments = features[held], features.T @ targets
    else:
        gram, moments = 0, 0
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            kernel = np.exp(log_kernel(vectors[start : start + _ROWS_AT_ONCE]))
            gram += kernel.T @ kernel
            moments += kernel.T @ targets[start : start + _ROWS_AT_ONCE]
        sizes, axes = np.linalg.eigh(basis.T @ gram @ basis)
        basis = basis @ axes
        features, moments = np.exp(near) @ basis, basis.T @ moments

    wanted, squares = targets[held], np.square(features)

    def left_out(penalty: float) -> Array:
        shrinks = 1 / (sizes + penalty)
        leverage = (squares @ shrinks)[:, None]
        fitted = features @ (moments * shrinks[:, None])
        scores: Array = (fitted - leverage * wanted) / (1 - leverage)
        return scores

    penalty = min(_PENALTIES, key=lambda one: float(np.square(left_out(one) - wanted).sum()))
    own = np.flatnonzero(held < len(anchors))
    near[own, held[own]] = -np.inf
    weights = basis @ (moments / (sizes + penalty)[:, None])
    return Ridge(anchors, sharpness, weights, penalty, left_out(penalty), near.max(axis=1))
