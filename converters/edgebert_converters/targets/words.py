"""Carry tags and tag logits over to the student's words, by their place in the text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from edgebert_converters.scoring.metrics import Span
from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.tags import split_tag

# For each place in an entity, the prefixes that can mark it, best first.
_ALONE, _FIRST, _INSIDE, _LAST = "SBI", "BI", "I", "EI"


class TagScheme:
    """Spells entities in a model's own labels."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._count = len(labels)
        self._index = {split_tag(label): at for at, label in enumerate(labels)}
        # Row i is where label i's probability goes when a word goes on.
        continued = [
            self._index.get(("I", split_tag(label)[1]), at) for at, label in enumerate(labels)
        ]
        self._continuing = np.eye(len(labels), dtype=np.float32)[continued]

    def gold(self, words: Sequence[Place], entities: Iterable[Span]) -> Array:
        """One-hot rows for `words`, from entities by their offsets.

        A row is all zeros, and so teaches nothing, where the model lacks the entity's type.
        """
        starts = [start for start, _ in words]
        chosen = [self._index.get(("O", ""))] * len(words)
        for kind, *ends in entities:
            first, past = (bisect_left(starts, end) for end in ends)
            count = past - first
            places = [_ALONE] * count if count < 2 else [_FIRST, *[_INSIDE] * (count - 2), _LAST]
            chosen[first:past] = [self._label(kind, place) for place in places]
        rows = np.zeros((len(words), self._count), np.float32)
        for row, label in zip(rows, chosen, strict=True):
            if label is not None:
                row[label] = 1
        return rows

    def aligned(
        self, words: Sequence[Place], teacher_words: Sequence[Place], logits: Array
    ) -> Array:
        """For each of `words`, the logits of the teacher's word that it starts in."""
        teacher_starts = [start for start, _ in teacher_words]
        owners = np.array([max(bisect_right(teacher_starts, start) - 1, 0) for start, _ in words])
        targets: Array = logits[owners]
        # Where the student cuts a word finer, only its first part may begin an entity.
        later = np.flatnonzero(owners[1:] == owners[:-1]) + 1
        targets[later] = np.log(softmax(targets[later]) @ self._continuing + 1e-9)
        return targets

    def _label(self, kind: str, prefixes: str) -> int | None:
        return next((self._index[p, kind] for p in prefixes if (p, kind) in self._index), None)
