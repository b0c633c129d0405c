"""A text's tokens as the tokenizer cuts them, with no regard to sentences or written words."""

from collections.abc import Iterator
from typing import NamedTuple

from edgebert_runtime.engines.base import Row
from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.windows import sliding_windows, text_parts
from edgebert_runtime.tokenizer import Tokenizer


class Token(NamedTuple):
    id: int
    start: int
    end: int
    starts_word: bool


class TokenLogits(NamedTuple):
    """`logits` has a row for each token. The special tokens around a text are left out."""

    tokens: list[Token]
    logits: Array


def token_windows(
    tokenizer: Tokenizer, text: str, size: int, margin: int | None
) -> Iterator[tuple[Row, list[Token], slice]]:
    """Rows of `size` tokens, each with the tokens that it answers for, and their place in it."""
    shift = tokenizer.prefix_length
    for window, kept in sliding_windows(_tokens(tokenizer, text), size, margin=margin):
        row = Row(*tokenizer.frame([token.id for token in window]))
        yield row, window[kept], slice(kept.start + shift, kept.stop + shift)


def _tokens(tokenizer: Tokenizer, text: str) -> Iterator[list[Token]]:
    for offset, part in text_parts(text):
        ids, offsets, words = tokenizer.pieces(part)
        yield [
            Token(ids[at], offset + start, offset + end, at == 0 or words[at] != words[at - 1])
            for at, (start, end) in enumerate(offsets)
        ]
