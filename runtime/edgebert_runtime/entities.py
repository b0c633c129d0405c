"""From each word's logits to entities with offsets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgebert_runtime.numpy_ops import softmax
from edgebert_runtime.spec import Array
from edgebert_runtime.tags import spans, split_tag
from edgebert_runtime.words import Word, visible_span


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


class EntityReader:
    """Takes one text's words in order, in as many parts as wished, and gives its entities."""

    def __init__(
        self, text: str, words: Sequence[Word], labels: Sequence[str], threshold: float | None
    ) -> None:
        self._text, self._words, self._labels, self._threshold = text, words, labels, threshold
        self._settled = 0  # words before this one belong to no open entity
        self._tags: list[str] = []
        self._scores: list[float] = []
        self._position = self._position_utf16 = 0

    def read(self, word_logits: Array) -> list[Entity]:
        """The entities that are complete once these next words are known."""
        probabilities = softmax(word_logits)
        chosen = self._choose(probabilities)
        self._tags += [self._labels[index] for index in chosen.tolist()]
        self._scores += probabilities[np.arange(len(chosen)), chosen].tolist()

        found, settled = spans(self._tags), len(self._tags)
        more_to_come = self._settled + settled < len(self._words)
        if more_to_come and found and found[-1][2] == settled:
            settled = found.pop()[1]
        entities = [self._entity(*span) for span in found]
        self._settled += settled
        del self._tags[:settled], self._scores[:settled]
        return [entity for entity in entities if entity.text]

    def _choose(self, probabilities: Array) -> Array:
        chosen: Array = probabilities.argmax(axis=-1)
        if self._threshold is None:
            return chosen
        inside = probabilities * [split_tag(label)[0] != "O" for label in self._labels]
        return np.where(inside.sum(axis=-1) >= self._threshold, inside.argmax(axis=-1), chosen)

    def _entity(self, label: str, first: int, past: int) -> Entity:
        text, words, following = self._text, self._words, self._settled + past
        limit = words[following].start if following < len(words) else len(text)
        start, end = words[self._settled + first].start, words[following - 1].end
        start, end = visible_span(text, start, end, limit)
        score = sum(self._scores[first:past]) / (past - first)
        return Entity(text[start:end], label, start, end, score, *map(self._utf16, (start, end)))

    def _utf16(self, position: int) -> int:
        """Counts on from the last call, so that a long text is measured only once."""
        low, high = sorted((self._position, position))
        units = len(self._text[low:high].encode("utf-16-le", "surrogatepass")) // 2
        self._position_utf16 += units if position >= self._position else -units
        self._position = position
        return self._position_utf16
