"""The likeliest words for each mask in a text of any length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError, ModelFileError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.fill_mask.masks import find_masks, word_logits
from edgebert_runtime.tasks.model import Model, Ran, as_batch, check_count
from edgebert_runtime.tasks.ranking import best_first
from edgebert_runtime.text.utf16 import utf16_offsets
from edgebert_runtime.text.windows import check_text, sliding_windows, text_parts

_MASKS_AT_ONCE = 256


@dataclass(frozen=True)
class Suggestion:
    """`score` is the word's probability among all of the vocabulary, and `id` its token."""

    word: str
    score: float
    id: int


@dataclass(frozen=True)
class Mask:
    """The mask at `source[start:end]`, its likeliest word, and the top k, best first.

    `truncated` tells that the text is too long to read at once, so the model saw only the part
    around this mask.
    """

    word: str
    score: float
    suggestions: tuple[Suggestion, ...]
    start: int
    end: int
    start_utf16: int
    end_utf16: int
    truncated: bool


class _Gap(NamedTuple):
    span: tuple[int, int, int, int]
    after_space: bool


class _Place(NamedTuple):
    token: int  # in its row
    gap: _Gap
    truncated: bool


class MaskFiller(Model):
    task = "fill-mask"

    def _prepare(self) -> None:
        if self.tokenizer.mask_id is None:
            raise ModelFileError(
                "This model's tokenizer has no mask token. Name it as mask_token in the "
                "checkpoint's tokenizer_config.json, and convert that again."
            )
        self._mask_id, self._vocab_size = self.tokenizer.mask_id, self.tokenizer.vocab_size

    def __call__(
        self, text: str, *, top_k: int = 5, words: Iterable[str] | None = None
    ) -> list[Mask]:
        """One result for each [MASK] or <mask>, in order. `words` limits what is suggested."""
        return self.batch([text], top_k=top_k, words=words)[0]

    def batch(
        self, texts: Iterable[str], *, top_k: int = 5, words: Iterable[str] | None = None
    ) -> list[list[Mask]]:
        """Fill many texts. The results are in input order, and the same as one by one."""
        check_count(top_k, "top_k")
        inputs = [(text, None) for text in as_batch(texts)]
        for number, (text, _) in enumerate(inputs, start=1):
            check_text(text)
            if not find_masks(text, self.tokenizer):
                raise InputError(f"Text {number} has no mask. Write [MASK] for the missing word.")
        wanted = None if words is None else _checked(words)
        return self.process(inputs, self.rows, partial(self.decode, top_k=top_k, words=wanted))

    def close(self) -> None:
        super().close()
        self._weights = {}  # the word table is large

    def rows(self, text: str, pair: None = None) -> Iterator[tuple[Row, list[_Place]]]:
        """The windows that hold a mask."""
        tokenizer = self.tokenizer
        size, shift = self.max_length - tokenizer.special_count(False), tokenizer.prefix_length
        for window, kept in sliding_windows(self._tokens(text), size):
            truncated = len(window[kept]) < len(window)
            numbered = enumerate(window[kept], kept.start + shift)
            if places := [_Place(at, gap, truncated) for at, (_, gap) in numbered if gap]:
                yield Row(*tokenizer.frame([token for token, _ in window])), places

    def decode(
        self, ran: Iterable[Ran], top_k: int = 5, words: list[str] | None = None
    ) -> Iterator[list[Mask]]:
        """One pass over the word table serves the masks of many texts."""
        allowed = cache(partial(self._word_ids, words))
        found: list[list[Mask]] = []

        def masks() -> Iterator[tuple[Array, _Place, list[Mask]]]:
            for _, _, outputs in ran:
                found.append([])
                for states, places in outputs:
                    yield from ((states[one.token].copy(), one, found[-1]) for one in places)

        remaining = masks()
        while part := list(islice(remaining, _MASKS_AT_ONCE)):
            logits = word_logits([state for state, _, _ in part], self._weights)
            for scores, (_, (_, gap, cut), own) in zip(map(softmax, logits), part, strict=True):
                best = self._suggest(scores, top_k, allowed(gap.after_space))
                own.append(Mask(best[0].word, best[0].score, best, *gap.span, cut))
        return iter(found)

    def _tokens(self, text: str) -> Iterator[list[tuple[int, _Gap | None]]]:
        places = find_masks(text, self.tokenizer)
        utf16 = utf16_offsets(text, (end for place in places for end in place))
        position = 0
        for start, end in places:
            # The space before a mask is part of the word that it hides.
            yield from self._plain_tokens(text[position:start].rstrip())
            place = (start, end, utf16[start], utf16[end])
            yield [(self._mask_id, _Gap(place, text[start - 1 : start].isspace()))]
            position = end
        yield from self._plain_tokens(text[position:])

    def _plain_tokens(self, text: str) -> Iterator[list[tuple[int, _Gap | None]]]:
        for _, part in text_parts(text):
            yield [(token, None) for token in self.tokenizer.ids(part)]

    def _word_ids(self, words: list[str] | None, after_space: bool) -> dict[str, int]:
        """Each word's token, which in a byte-level vocabulary depends on the space before it."""
        tokens = {}
        for number, word in enumerate(words or (), start=1):
            ids = self.tokenizer.ids(" " * after_space + word.strip())
            if len(ids) != 1 or ids[0] == self.tokenizer.unk_id:
                raise InputError(
                    f"Word {number} is not one token of this model, and a mask stands for one. "
                    "Leave it out, or use a commoner word."
                )
            tokens[word] = ids[0]
        return tokens

    def _suggest(
        self, scores: Array, top_k: int, allowed: dict[str, int]
    ) -> tuple[Suggestion, ...]:
        if allowed:
            words, ids = list(allowed), list(allowed.values())
            best = [(words[at], ids[at]) for at in best_first(scores[ids], top_k)]
        else:
            ids = best_first(scores[: self._vocab_size], top_k)  # a table may have spare rows
            best = [(self.tokenizer.token_text(token), token) for token in ids]
        return tuple(Suggestion(word, scores.item(token), token) for word, token in best)


def _checked(words: Iterable[str]) -> list[str]:
    listed = as_batch(words, "words")
    if not listed or not all(isinstance(word, str) and word.strip() for word in listed):
        raise InputError("words must hold strings that are not blank. Leave it out for any word.")
    return listed
