"""What a tagger's outputs say of a text that is to be redacted. Only the findings are kept."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import numpy as np

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.tagging.entities import Entity, EntityReader, TagChooser
from edgebert_runtime.tasks.tagging.windows import Spelling, TagWindow
from edgebert_runtime.text.addresses import Kind
from edgebert_runtime.text.layers import Marked
from edgebert_runtime.text.tags import split_tags

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("PER", "PERS", "PERSON", "NAME"), "person"),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "FAC"), "place"),
}
_CERTAIN = 100  # as a logit

# A word with this probability is a name wherever the text repeats it.
SURE = 0.9
# A word with this share of the threshold is worth a hint.
_FAINT = 1 / 30
# Guessed capitals make false names, so there a word must pass the threshold raised to a power: for
# people, for places, and for other types. The default of 0.01 becomes 0.5 with a power of 0.15,
# 0.8 with 0.05, and 0.9 with 0.02. With 0, nothing passes.
_POWERS = {
    Spelling.RESTORED: (1, 0.15, 0.15),
    Spelling.BOLD: (0.05, 0.02, 0),
}


class Hint(NamedTuple):
    """A word's probability of being in any entity, and its likeliest type."""

    probability: float
    label: str


@dataclass
class Names:
    entities: list[Marked] = field(default_factory=list)  # two readings' may overlap
    sure_words: list[Marked] = field(default_factory=list)
    hints: dict[int, Hint] = field(default_factory=dict)  # by the word's start


def kind_of(label: str) -> Kind:
    return _KINDS.get(label.upper(), "other")


def person_type(types: Iterable[str]) -> str | None:
    return min((label for label in types if kind_of(label) == "person"), default=None)


class NameReader:
    """Reads the entities of the wanted `types`."""

    def __init__(self, labels: Sequence[str], types: Collection[str], threshold: float) -> None:
        self._choose, self._threshold = TagChooser(labels, types), threshold
        own = [name for _, name in split_tags(labels)]
        self._types = sorted(set(own) - {""})
        self._wanted = np.array([name in types for name in self._types], np.float32)
        # Sums the labels' probabilities by type.
        self._by_type = np.equal.outer(own, self._types).astype(np.float32)
        self._no_entity = np.array([0 if name else 1 for name in own], np.float32) * _CERTAIN
        kinds = [get_args(Kind).index(kind_of(name)) for name in self._types]
        self._thresholds = {
            spelling: threshold ** np.take(powers, kinds) for spelling, powers in _POWERS.items()
        }

    def read(self, text: str, outputs: Iterable[tuple[Array, TagWindow]]) -> Names:
        names = Names()
        first, bold = (EntityReader(text, self._choose, max) for _ in range(2))
        for output, window in outputs:
            logits = output.take(window.tokens, axis=0)
            types = softmax(logits) @ self._by_type
            if window.spelling != Spelling.TYPED:
                doubted = (types <= self._thresholds[window.spelling]).all(axis=-1)
                logits[doubted] = self._no_entity
                if window.spelling == Spelling.BOLD:
                    types[doubted] = 0
            reader = bold if window.spelling == Spelling.BOLD else first
            names.entities += map(_marked, reader.read_window(window, logits, self._threshold))
            self._note_words(names, window, types)
        names.entities += map(_marked, first.finish() + bold.finish())
        return names

    def _note_words(self, names: Names, window: TagWindow, types: Array) -> None:
        in_any, in_wanted = types.sum(axis=-1), types * self._wanted
        for at in np.flatnonzero(in_any > _FAINT * self._threshold):
            start, end = window.places[at]
            hint = Hint(in_any.item(at), self._types[types[at].argmax()])
            names.hints[start] = max(hint, names.hints.get(start, hint))
            if (score := float(in_wanted[at].sum())) > SURE:
                label = self._types[in_wanted[at].argmax()]
                names.sure_words.append(Marked(start, end, label, score))


def _marked(entity: Entity) -> Marked:
    return Marked(entity.start, entity.end, entity.label, entity.score)
