"""Named entities, or any tag for each word, in text of any length."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from edgebert_runtime.engines.base import Row, Run
from edgebert_runtime.engines.batching import TOKENS_AT_ONCE, run_lazily
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import Model, as_batch, check_threshold
from edgebert_runtime.tasks.tagging.entities import Entity, EntityReader
from edgebert_runtime.text.windows import sliding_windows, text_parts
from edgebert_runtime.text.words import whole_words
from edgebert_runtime.tokenizer import Pieces, Tokenizer

Place = tuple[int, int]
# A token's id, and the place of the word that it starts, if it starts one.
Token = tuple[int, Place | None]


class WordLogits(NamedTuple):
    """`logits` has a row for each word, and `places` the word's offsets in the text."""

    places: list[Place]
    logits: Array


class Tagger(Model):
    task = "tagging"

    def __call__(self, text: str, *, threshold: float | None = None) -> list[Entity]:
        """The entities in a text, in order.

        With `threshold`, a word that lost to O is kept if its chance of being in an entity is
        at least that. A low one suits redaction.
        """
        return self.batch([text], threshold=threshold)[0]

    def batch(self, texts: Iterable[str], *, threshold: float | None = None) -> list[list[Entity]]:
        """Tag many texts. The results are in input order, and the same as one by one."""
        listed = as_batch(texts)
        readers = [self._reader(text, threshold) for text in listed]
        found: list[list[Entity]] = [[] for _ in listed]
        tokens = (self._tokens(text_parts(text)) for text in listed)
        with self._engine.in_use() as run:
            for number, places, logits in self._word_logits(run, tokens):
                found[number] += readers[number].read(places, logits)
        return [entities + reader.finish() for entities, reader in zip(found, readers, strict=True)]

    def stream(self, text: str, *, threshold: float | None = None) -> Iterator[Entity]:
        """The same entities as a call gives, window by window, so the caller can stop early."""
        reader, tokens = self._reader(text, threshold), self._tokens(text_parts(text))

        def entities() -> Iterator[Entity]:
            for _, places, logits in self._word_logits(
                self._engine.run, [tokens], tokens_at_once=1
            ):
                yield from reader.read(places, logits)
            yield from reader.finish()

        return entities()

    def tag_words(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        """One tag for each word of sentences that are already split, as in a CoNLL file."""
        tags: list[list[str]] = []

        def tokens_of(words: Sequence[str]) -> list[list[Token]]:
            pieces, firsts = pieces_of_words(self.tokenizer, words)
            tags.append(["O"] * len(firsts))  # stays O for a word with no tokens
            places = {token: (word, word + 1) for word, token in enumerate(firsts)}
            return [[(token, places.get(at)) for at, token in enumerate(pieces.ids)]]

        tokens = map(tokens_of, as_batch(sentences, "sentences"))
        with self._engine.in_use() as run:
            for number, places, logits in self._word_logits(run, tokens):
                for (word, _), best in zip(places, logits.argmax(axis=-1).tolist(), strict=True):
                    tags[number][word] = self.labels[best]
        return tags

    def word_logits(self, texts: Iterable[str]) -> list[WordLogits]:
        """The model's raw output for each word of each text, in the order of `labels`."""
        listed = as_batch(texts)
        places: list[list[Place]] = [[] for _ in listed]
        logits: list[list[Array]] = [[] for _ in listed]
        tokens = (self._tokens(text_parts(text)) for text in listed)
        with self._engine.in_use() as run:
            for number, window_places, window_logits in self._word_logits(run, tokens):
                places[number] += window_places
                logits[number].append(window_logits)
        return list(map(WordLogits, places, map(np.concatenate, logits)))

    def _reader(self, text: str, threshold: float | None) -> EntityReader:
        if threshold is not None:
            check_threshold(threshold)
        return EntityReader(text, self.labels, threshold)

    def _tokens(self, parts: Iterable[tuple[int, str]]) -> Iterator[list[Token]]:
        for offset, part in parts:
            pieces = self.tokenizer.pieces(part)
            places: list[Place | None] = [None] * len(pieces.ids)
            for token, start, end in whole_words(part, pieces):
                places[token] = (offset + start, offset + end)
            yield list(zip(pieces.ids, places, strict=True))

    def _word_logits(
        self, run: Run, texts: Iterable[Iterable[list[Token]]], tokens_at_once: int = TOKENS_AT_ONCE
    ) -> Iterator[tuple[int, list[Place], Array]]:
        """For each window: its text's number, its words' places, and their logits."""
        tokenizer = self.tokenizer
        size, shift = self.max_length - tokenizer.special_count(False), tokenizer.prefix_length

        def rows() -> Iterator[tuple[Row, tuple[int, dict[int, Place]]]]:
            for number, parts in enumerate(texts):
                for window, kept in sliding_windows(parts, size):
                    numbered = enumerate(window[kept], kept.start + shift)
                    words = {at: place for at, (_, place) in numbered if place}
                    yield Row(*tokenizer.frame([token for token, _ in window])), (number, words)

        for output, (number, words) in run_lazily(run, rows(), tokens_at_once):
            yield number, list(words.values()), output[list(words)]


def pieces_of_words(tokenizer: Tokenizer, words: Sequence[str]) -> tuple[Pieces, list[int | None]]:
    """The tokens of words joined by spaces, and each word's first token, if it has any."""
    if isinstance(words, str) or not all(isinstance(word, str) for word in as_batch(words)):
        raise InputError("Each sentence must be a list of words. Split it first.")
    pieces = tokenizer.pieces(" ".join(words))
    # A token is placed by its end, since its start may take in the space before the word.
    word_ends = [end - 1 for end in accumulate(len(word) + 1 for word in words)]
    first_tokens: list[int | None] = [None] * len(words)
    for token, (_, end) in reversed(list(enumerate(pieces.offsets))):
        first_tokens[bisect_left(word_ends, end)] = token
    return pieces, first_tokens
