"""Named entities, or any tag for each word, in text of any length."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, islice

import numpy as np

from edgebert_runtime.batching import Row
from edgebert_runtime.entities import Entity, EntityReader
from edgebert_runtime.errors import InputError
from edgebert_runtime.model import Model, as_batch, check_threshold
from edgebert_runtime.spec import Array
from edgebert_runtime.tokenizer import Pieces, Tokenizer
from edgebert_runtime.windows import Window, windows
from edgebert_runtime.words import Word, whole_words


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
        prepared = [self._prepare(text, threshold) for text in as_batch(texts)]
        logits = self._token_logits([ids for ids, _, _ in prepared])
        return [
            reader.read(text_logits[[word.token for word in words]])
            for (_, words, reader), text_logits in zip(prepared, logits, strict=True)
        ]

    def stream(self, text: str, *, threshold: float | None = None) -> Iterator[Entity]:
        """The same entities as a call gives, window by window, so the caller can stop early."""
        return self._stream(*self._prepare(text, threshold))

    def tag_words(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        """One tag for each word of sentences that are already split, as in a CoNLL file."""
        split = [pieces_of_words(self.tokenizer, words) for words in as_batch(sentences)]
        logits = self._token_logits([pieces.ids for pieces, _ in split])
        tags = []
        for (_, first_tokens), sentence_logits in zip(split, logits, strict=True):
            best = sentence_logits.argmax(axis=-1).tolist()
            tags.append(["O" if at is None else self.labels[best[at]] for at in first_tokens])
        return tags

    def _prepare(
        self, text: str, threshold: float | None
    ) -> tuple[list[int], list[Word], EntityReader]:
        if threshold is not None:
            check_threshold(threshold)
        pieces = self.tokenizer.pieces(text)
        words = whole_words(text, pieces)
        return pieces.ids, words, EntityReader(text, words, self.labels, threshold)

    def _stream(self, ids: list[int], words: list[Word], reader: EntityReader) -> Iterator[Entity]:
        tokens = [word.token for word in words]
        for window in self._windows(ids):
            (output,) = self._run([self._row(ids, window)])
            start, end = window.keep_start, window.keep_end
            kept = tokens[bisect_left(tokens, start) : bisect_left(tokens, end)]
            yield from reader.read(self._kept(output, window)[[token - start for token in kept]])

    def _token_logits(self, texts: list[list[int]]) -> list[Array]:
        """[tokens, labels] for each text, joined from its windows."""
        plans = [list(self._windows(ids)) for ids in texts]
        rows = [self._row(ids, at) for ids, plan in zip(texts, plans, strict=True) for at in plan]
        outputs = iter(self._run(rows))
        return [
            np.concatenate(list(map(self._kept, islice(outputs, len(plan)), plan)))
            for plan in plans
        ]

    def _windows(self, ids: list[int]) -> Iterator[Window]:
        return windows(len(ids), self.max_length - self.tokenizer.special_count(False))

    def _row(self, ids: list[int], window: Window) -> Row:
        return Row(*self.tokenizer.frame(ids[window.start : window.end]))

    def _kept(self, output: Array, window: Window) -> Array:
        shift = self.tokenizer.prefix_length - window.start
        return output[window.keep_start + shift : window.keep_end + shift]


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
