"""How a text compares with the held-out texts of a classifier's own data.

A text's typicality is its nearness to what the model learned from, plus the log of its top
probability. The file keeps the typicalities of held-out texts, which give that number a scale.

A fitted head measures nearness between vectors. Other classifiers' graphs give logits alone, so
their nearness is the share of a text's tokens that occurred in training.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.errors import ModelFileError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array

MIN_FAMILIARITY = 0.05
FEWEST_HELD_OUT = 10
_MOST_KEPT = 1000
_DECIMALS = 4
_LEAST_DEVIATION = 0.02


@dataclass(frozen=True, eq=False)
class Familiarity:
    held_out: Array  # typicalities, rising
    several: bool
    known_tokens: Array | None = None  # a flag for each token id
    token_weight: float = 0.0

    @classmethod
    def of(cls, logits: Array, nearness: Array, several: bool) -> Self | None:
        """From texts that are in scope, and that the model did not learn from."""
        if len(logits) < FEWEST_HELD_OUT:
            return None
        found = np.sort(_typicality(logits, nearness, several))
        kept = np.linspace(0, len(found) - 1, min(len(found), _MOST_KEPT)).round().astype(int)
        return cls(found[kept], several)

    @classmethod
    def by_tokens(
        cls, logits: Array, ids: Sequence[Sequence[int]], known: Array, several: bool
    ) -> Self | None:
        """Weighs the known tokens so that they vary as much as the top probability does."""
        if len(logits) < FEWEST_HELD_OUT:
            return None
        shares = np.array([_share_known(known, row) for row in ids])
        spreads = np.std([_typicality(logits, 0 * shares, several), shares], axis=1)
        weight = float(np.divide(*np.maximum(spreads, _LEAST_DEVIATION)))
        found = cls.of(logits, weight * shares, several)
        return found and replace(found, known_tokens=known, token_weight=weight)

    @classmethod
    def read(cls, file: ModelFile, vocab_size: int) -> Self | None:
        if (stored := file.manifest.get("familiarity")) is None:
            return None
        try:
            held_out = np.sort(np.array(stored["held_out"], np.float64))
            if held_out.ndim != 1 or not held_out.size or not np.isfinite(held_out).all():
                raise ValueError
            found = cls(held_out, file.spec.head.problem == "multi_label")
            if file.spec.head.fitted:
                return found
            bits = np.frombuffer(base64.b64decode(stored["known_tokens"]), np.uint8)
            known = np.unpackbits(bits, count=vocab_size)
            return replace(found, known_tokens=known, token_weight=float(stored["token_weight"]))
        except (KeyError, TypeError, ValueError):
            raise ModelFileError("The model's familiarity is damaged. Make it again.") from None

    def to_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"held_out": self.held_out.tolist()}
        if self.known_tokens is not None:
            bits = base64.b64encode(np.packbits(self.known_tokens).tobytes()).decode()
            stored |= {"known_tokens": bits, "token_weight": self.token_weight}
        return stored

    def token_nearness(self, ids: Sequence[int]) -> float:
        assert self.known_tokens is not None
        return self.token_weight * _share_known(self.known_tokens, ids)

    def share(self, logits: Array, nearness: Array) -> Array:
        """The share of the held-out texts that looked stranger, or just as strange."""
        typicality = _typicality(logits, nearness, self.several)
        shares: Array = np.searchsorted(self.held_out, typicality, "right") / len(self.held_out)
        return shares


def _typicality(logits: Array, nearness: Array, several: bool) -> Array:
    # Where a text may have no label, low probabilities are no sign of a strange one.
    found = nearness if several else nearness + np.log(softmax(logits).max(axis=-1))
    rounded: Array = np.round(np.asarray(found, np.float64), _DECIMALS)
    return rounded


def _share_known(known: Array, ids: Sequence[int]) -> float:
    return np.count_nonzero(known.take(ids)) / len(ids) if ids else 0.0
