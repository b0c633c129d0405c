"""From a word to its pieces, with two shortcuts: recent words, and words that are one piece."""

from collections.abc import Callable
from typing import Protocol

from .alignment import Span
from .bpe import BytePairs
from .definition import Definition
from .memo import Memo
from .splitters import Splitter
from .unigram import Unigram
from .wordpiece import WordPiece

# The ids of a word's pieces and, if there are several, where in the word each lies.
Cut = tuple[tuple[int, ...], tuple[Span, ...]]


class Model(Protocol):
    unk_id: int

    @property
    def id_of(self) -> Callable[[str], int | None]: ...

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of a word's pieces, and where each ends."""


_MODELS: dict[str, Callable[[Definition], Model]] = {
    "WordPiece": WordPiece,
    "Unigram": Unigram,
    "BPE": BytePairs,
}


class WordCutter:
    def __init__(self, definition: Definition, splitter: Splitter) -> None:
        self._splitter = splitter
        self._definition = definition
        self._model = _MODELS[definition.model["type"]](definition)
        known = definition.splittable
        self._splittable = None if known is None else frozenset(known)
        self.unk_id = self._model.unk_id

    def new_cache(self) -> Memo[str, Cut]:
        """The caller keeps it, so that no cycle holds a dropped vocabulary in memory."""
        return Memo(self._cut)

    def splittable(self) -> list[int]:
        """The few pieces that, met as a word, are cut finer. The rest need no search."""
        if self._splittable is None:
            splitter, cut = self._splitter, self._model.cut
            self._splittable = frozenset(
                token
                for piece, token in self._definition.token_ids().items()
                if piece and splitter.spell(splitter.read(piece)) == piece
                if cut(piece)[0] != [token]
            )
        return sorted(self._splittable)

    def _cut(self, word: str) -> Cut:
        spelled = self._splitter.spell(word)
        token = self._model.id_of(spelled)
        if token is not None and self._splittable is not None and token not in self._splittable:
            return (token,), ()
        ids, ends = self._model.cut(spelled)
        return tuple(ids), tuple(self._splitter.spans(word, ends)) if len(ids) > 1 else ()
