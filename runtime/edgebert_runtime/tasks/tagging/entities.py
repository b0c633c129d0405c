"""From each word's logits to entities with offsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.tags import spans, split_tag
from edgebert_runtime.text.utf16 import Utf16Counter
from edgebert_runtime.text.words import visible_span


@dataclass(frozen=True)
class Entity:
    """`text` is `source[start:end]`. GUI toolkits that count UTF-16 units want the last two."""

    text: str
    label: str
    start: int
    end: int
    score: float
    start_utf16: int
    end_utf16: int


class _Growing(NamedTuple):
    """An entity that the next word may continue."""

    label: str
    start: int
    end: int
    score_sum: float
    words: int


class EntityReader:
    """Takes one text's words in order, in as many parts as wished, and gives its entities."""

    def __init__(self, text: str, labels: Sequence[str], threshold: float | None) -> None:
        self._text, self._labels, self._threshold = text, labels, threshold
        self._last_tag = "O"
        self._growing: _Growing | None = None
        self._utf16 = Utf16Counter(text)

    def read(self, places: Sequence[tuple[int, int]], logits: Array) -> list[Entity]:
        """The entities that these next words complete. `places` are their offsets."""
        probabilities = softmax(logits)
        chosen = self._choose(probabilities).tolist()
        tags = [self._last_tag, *(self._labels[index] for index in chosen)]
        self._last_tag = tags[-1]

        entities = []
        for label, first, past in spans(tags):  # word i has tag i + 1
            grown = self._growing if first == 0 else None
            words = range(max(first - 1, 0), past - 1)
            if words:
                score = sum(probabilities.item(word, chosen[word]) for word in words)
                grown = grown or _Growing(label, places[words[0]][0], 0, 0.0, 0)
                end = places[words[-1]][1]
                grown = _Growing(
                    label, grown.start, end, grown.score_sum + score, grown.words + len(words)
                )
            self._growing = grown
            if past < len(tags):
                entities += self.finish(places[past - 1][0])
        return entities

    def finish(self, next_word: int | None = None) -> list[Entity]:
        """The entity that was still growing, if any."""
        grown, self._growing = self._growing, None
        if grown is None:
            return []
        limit = len(self._text) if next_word is None else next_word
        start, end = visible_span(self._text, grown.start, grown.end, limit)
        if start == end:
            return []
        score, utf16 = grown.score_sum / grown.words, (self._utf16(start), self._utf16(end))
        return [Entity(self._text[start:end], grown.label, start, end, score, *utf16)]

    def _choose(self, probabilities: Array) -> Array:
        chosen: Array = probabilities.argmax(axis=-1)
        if self._threshold is None:
            return chosen
        inside = probabilities * [split_tag(label)[0] != "O" for label in self._labels]
        return np.where(inside.sum(axis=-1) >= self._threshold, inside.argmax(axis=-1), chosen)
