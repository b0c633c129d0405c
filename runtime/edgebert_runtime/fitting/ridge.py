"""Kernel ridge regression on unit vectors, with cross-validated scores.

Nothing iterates. On a few examples a label it is as accurate as logistic regression or more so.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgebert_runtime.fitting.anchors import make_anchors
from edgebert_runtime.format.spec import Array

# The kernel of two texts at the data's mean distance is exp(-_DECAY).
_DECAY = 1.6
# The first stands where nothing can be cross-validated.
# Smaller ones lower the squared error, and the accuracy too.
_PENALTIES = (0.06, 0.4, 3.0)
_ENOUGH_TO_CHOOSE = 100  # held-out rows, after which the other penalties are given up
_ROWS_AT_ONCE = 2048


class Ridge(NamedTuple):
    """Its scores are `exp(sharpness * (vector @ anchors.T - 1)) @ weights`."""

    anchors: Array
    sharpness: float
    weights: Array
    penalty: float
    # For each row of the folds, from a fit without its fold:
    held_scores: Array
    held_nearest: Array  # the log of the largest kernel value


def fit_ridge(vectors: Array, targets: Array, folds: Sequence[Array], seed: int) -> Ridge:
    """Each fold holds row numbers. Its anchors are made anew, since anchors remember their rows."""
    spread = 1 - float(np.square(vectors.mean(axis=0)).sum())
    sharpness = _DECAY / max(spread, 1e-3)
    scores = {penalty: np.empty((0, targets.shape[1])) for penalty in _PENALTIES}
    nearest, wanted, best = np.empty(0), targets[:0], _PENALTIES[0]
    for fold in folds:
        system = _System(np.delete(vectors, fold, 0), np.delete(targets, fold, 0), sharpness, seed)
        log_kernel = system.log_kernel(vectors[fold])
        nearest, wanted = np.r_[nearest, log_kernel.max(axis=1)], np.r_[wanted, targets[fold]]
        kernel = np.exp(log_kernel)
        for penalty, earlier in scores.items():
            scores[penalty] = np.r_[earlier, kernel @ system.solve(penalty)]
        errors = {penalty: np.square(found - wanted).sum() for penalty, found in scores.items()}
        best = min(errors, key=errors.__getitem__)
        if len(wanted) >= _ENOUGH_TO_CHOOSE:
            scores = {best: scores[best]}
    system = _System(vectors, targets, sharpness, seed)
    return Ridge(system.anchors, sharpness, system.solve(best), best, scores[best], nearest)


class _System:
    """The normal equations for some rows."""

    def __init__(self, vectors: Array, targets: Array, sharpness: float, seed: int) -> None:
        # Rows with no label are a group too.
        groups = np.c_[targets > 0, ~targets.any(axis=1)]
        self.anchors, self._sharpness = make_anchors(vectors, groups, seed), sharpness
        self._among_anchors = np.exp(self.log_kernel(self.anchors))
        # The small diagonal keeps it solvable where anchors coincide.
        self._gram = 1e-6 * np.eye(len(self.anchors))
        self._moments = np.zeros((len(self.anchors), targets.shape[1]))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            kernel = np.exp(self.log_kernel(vectors[part]))
            self._gram += kernel.T @ kernel
            self._moments += kernel.T @ targets[part]

    def log_kernel(self, vectors: Array) -> Array:
        logs: Array = self._sharpness * (vectors.astype(np.float64) @ self.anchors.T - 1)
        return logs

    def solve(self, penalty: float) -> Array:
        return np.linalg.solve(self._gram + penalty * self._among_anchors, self._moments)
