"""From each word's logits to entities with offsets."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.tagging.windows import TagWindow
from edgebert_runtime.text.cleaning import cleaned
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.shapes import UNSPACED, shape_of
from edgebert_runtime.text.tags import split_tags
from edgebert_runtime.text.utf16 import Utf16Counter
from edgebert_runtime.text.written_words import CLITIC

# Chosen for recall; docs/benchmarks.md has the trade.
REDACTION_THRESHOLD = 0.01
# The requested types must make up at least this share of a word's entity probability. So a low
# threshold on people takes in "Washington", and not every name of a firm.
_LEAST_SHARE = 0.1

_SOLID = re.compile(f"[A-Za-z0-9{UNSPACED}]")
_CLITIC = re.compile(CLITIC, re.ASCII)
_CLOSERS = {"(": ")", "[": "]", '"': '"', "\u201c": "\u201d", "\u00ab": "\u00bb"}
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}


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


class TagChooser:
    """Picks each word's tag. `types` limits the entities that are looked for."""

    def __init__(self, labels: Sequence[str], types: Collection[str] | None = None) -> None:
        tags = split_tags(labels)
        self._tags = [tag if types is None or tag[1] in types else ("O", "") for tag in tags]
        self._inside = np.array([prefix != "O" for prefix, _ in tags])
        self._wanted = np.array([prefix != "O" for prefix, _ in self._tags])
        # With no O, as for parts of speech, punctuation has a tag like any other word.
        self.tags_every_word = bool(self._inside.all())

    def __call__(
        self, logits: Array, threshold: float | None
    ) -> tuple[list[tuple[str, str]], Array, list[int]]:
        """Each word's prefix and type, all the probabilities, and the chosen labels' places."""
        probabilities = softmax(logits)
        best = logits.argmax(axis=-1)
        if threshold is not None:
            inside, wanted = probabilities @ self._inside, probabilities @ self._wanted
            kept = (inside >= threshold) & (wanted >= _LEAST_SHARE * inside)
            best = np.where(kept, np.where(self._wanted, logits, -np.inf).argmax(axis=-1), best)
        chosen = best.tolist()
        return [self._tags[at] for at in chosen], probabilities, chosen


def _mean(scores: Sequence[float]) -> float:
    return sum(scores) / len(scores)


class EntityReader:
    """Takes one text's words in order, in as many parts as wished, and gives its entities."""

    def __init__(
        self, text: str, choose: TagChooser, score: Callable[[Sequence[float]], float] = _mean
    ) -> None:
        self._text, self._choose, self._utf16 = text, choose, Utf16Counter(text)
        self._score = score  # an entity's, from its words'
        # The entity so far, and whether its last tag allows another word.
        self._label, self._open = "", False
        self._words: list[Place] = []
        self._scores: list[float] = []

    def read(
        self, places: Sequence[Place], logits: Array, threshold: float | None = None
    ) -> list[Entity]:
        """The entities that these next words complete. `places` are their offsets."""
        tags, probabilities, chosen = self._choose(logits, threshold)
        entities, words = [], self._words
        for at, (prefix, label) in enumerate(tags):
            if words:
                if words[-1][1] == places[at][0] and self._binds(places[at]):
                    words.append(places[at])
                    continue
                if not (self._open and label == self._label and prefix in "IE"):
                    entities += self.finish()
            if prefix != "O":
                self._label, self._open = label, prefix in "BI"
                words.append(places[at])
                self._scores.append(probabilities.item(at, chosen[at]))
        return entities

    def read_window(
        self, window: TagWindow, logits: Array, threshold: float | None
    ) -> list[Entity]:
        """As `read`, but no entity runs from one unit into the next."""
        ended = self.finish() if window.starts_unit else []
        return ended + self.read(window.places, logits, threshold)

    def finish(self) -> list[Entity]:
        """The entity that was still growing, if any."""
        if not self._words:
            return []
        text, start, end = self._text, self._words[0][0], self._words[-1][1]
        if not ((text[start] + text[end - 1]).isalnum() or self._choose.tags_every_word):
            start, end = _without_punctuation(text, self._words)
        score = self._score(self._scores)
        self._words.clear()
        self._scores.clear()
        if start == end:
            return []
        utf16 = self._utf16(start), self._utf16(end)
        return [Entity(text[start:end], self._label, start, end, score, *utf16)]

    def _binds(self, place: Place) -> bool:
        """Whether a word that touches the entity joins it, whatever its own tag.

        A model that tags the start of "al-Qaeda", "$5" or "(555)" may have learned them as one
        word each. The rest then has a tag that was never trained.
        """
        text, (start, end) = self._text, self._words[-1]
        last = _shape(text[start:end])
        if self._choose.tags_every_word:
            return False
        if _SOLID.search(last):
            if last[-1] in "-'":
                return True
            before = self._words[-2] if len(self._words) > 1 else (0, 0)
            return before[1] == start and _CLOSERS.get(text[slice(*before)]) == text[slice(*place)]
        return not text[max(start - 1, 0) : start].strip() and text[place[0]].isalnum()


def _shape(word: str) -> str:
    """Of the word that the model read, so that "&quot;" is punctuation."""
    return shape_of(cleaned(word, unwrap=False)[0])


def _without_punctuation(text: str, words: Sequence[Place]) -> Place:
    """The words' span, less the marks at its ends. Signs stay, and so do brackets that it needs."""
    shapes = [_shape(text[start:end]) for start, end in words]
    solid = [at for at, shape in enumerate(shapes) if _SOLID.search(shape)]
    if solid and _CLITIC.match(shapes[solid[0]]):
        del solid[0]
    if not solid:
        return 0, 0
    first, last = solid[0], solid[-1]
    start, end = words[first][0], words[last][1]
    core = text[start:end]
    if first > 0:
        left, right = words[first - 1]
        sign, touches = shapes[first - 1], right == start
        signed = sign in ("#", "@", "+") or (sign == "-" and core[0].isdigit())
        if sign == "$" or (touches and signed) or _is_paired(text[left:right], _CLOSERS, core):
            start = left
    if last + 1 < len(words):
        left, right = words[last + 1]
        sign, touches = shapes[last + 1], left == end
        signed = touches and sign[0] in "#+"
        if sign in ("$", "%") or signed or _is_paired(text[left:right], _OPENERS, core):
            end = right
    return start, end


def _is_paired(mark: str, partners: dict[str, str], core: str) -> bool:
    """Whether a bracket or a quotation mark has its other half in `core`."""
    if mark not in partners:
        return False
    partner = partners[mark]
    return core.count(mark) % 2 == 1 if partner == mark else core.count(partner) > core.count(mark)
