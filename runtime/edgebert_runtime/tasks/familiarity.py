"""How a text compares with the held-out texts of a classifier's own data.

A text's typicality is its nearness to what the model learned from, plus the log of its top
probability. The file keeps the typicalities of held-out texts, which give that number a scale.

A fitted head measures nearness between vectors. Other classifiers' graphs give logits alone, so
their nearness is the share of a text's tokens that occurred in training.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.head import Familiarity
from edgebert_runtime.format.spec import Array

MIN_FAMILIARITY = 0.05
FEWEST_HELD_OUT = 10
_MOST_KEPT = 1000
_DECIMALS = 4
_LEAST_DEVIATION = 0.02


def by_nearness(logits: Array, nearness: Array, multi_label: bool) -> Familiarity | None:
    """From texts that are in scope, and that the model did not learn from."""
    if len(logits) < FEWEST_HELD_OUT:
        return None
    found = np.sort(_typicality(logits, nearness, multi_label))
    kept = np.linspace(0, len(found) - 1, min(len(found), _MOST_KEPT)).round().astype(int)
    return Familiarity(tuple(found[kept].tolist()))


def by_tokens(
    logits: Array, ids: Sequence[Sequence[int]], known: Array, multi_label: bool
) -> Familiarity | None:
    """Weighs the known tokens so that they vary as much as the top probability does."""
    if len(logits) < FEWEST_HELD_OUT:
        return None
    shares = np.array([_share_known(known, row) for row in ids])
    spreads = np.std([_typicality(logits, 0 * shares, multi_label), shares], axis=1)
    weight = float(np.divide(*np.maximum(spreads, _LEAST_DEVIATION)))
    found = by_nearness(logits, weight * shares, multi_label)
    return found and replace(found, known_tokens=np.packbits(known).tobytes(), token_weight=weight)


class Scale:
    """Places a text among the held-out ones."""

    def __init__(self, step: Familiarity, multi_label: bool, vocab_size: int = 0) -> None:
        self._held_out, self._multi_label = np.array(step.held_out), multi_label
        self._token_weight = step.token_weight
        bits = np.frombuffer(step.known_tokens or b"\0", np.uint8)
        self.known = np.unpackbits(bits, count=vocab_size)

    def token_nearness(self, ids: Sequence[int]) -> float:
        return self._token_weight * _share_known(self.known, ids)

    def typicality(self, logits: Array, nearness: Array) -> Array:
        return _typicality(logits, nearness, self._multi_label)

    def share(self, logits: Array, nearness: Array) -> Array:
        """The share of the held-out texts that looked stranger, or just as strange."""
        typicality = self.typicality(logits, nearness)
        shares: Array = np.searchsorted(self._held_out, typicality, "right") / len(self._held_out)
        return shares


def _typicality(logits: Array, nearness: Array, multi_label: bool) -> Array:
    # Where a text may have no label, low probabilities are no sign of a strange one.
    found = nearness if multi_label else nearness + np.log(softmax(logits).max(axis=-1))
    rounded: Array = np.round(np.asarray(found, np.float64), _DECIMALS)
    return rounded


def _share_known(known: Array, ids: Sequence[int]) -> float:
    return np.count_nonzero(known.take(ids)) / len(ids) if ids else 0.0
