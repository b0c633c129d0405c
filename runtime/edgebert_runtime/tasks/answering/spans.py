"""From a context's start and end logits to its likeliest spans of whole words."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.ranking import best_first
from edgebert_runtime.text.windows import text_parts
from edgebert_runtime.text.words import visible_span, whole_words
from edgebert_runtime.tokenizer import Tokenizer

MAX_ANSWER_WORDS = 30

Place = tuple[int, int]
# A token's id, and the place of the word that it belongs to; none for white space.
Token = tuple[int, Place | None]


def context_tokens(tokenizer: Tokenizer, context: str) -> Iterator[list[Token]]:
    """The tokens of a text of any length, part by part."""
    for offset, part in text_parts(context):
        pieces = tokenizer.pieces(part)
        places: list[Place | None] = [None] * len(pieces.ids)
        past, limit = len(places), len(part)
        for first, start, end in reversed(whole_words(part, pieces)):
            left, right = visible_span(part, start, end, limit)
            for token in range(first, past):
                if token == first or pieces.offsets[token][0] < end:
                    places[token] = (offset + left, offset + right)
            past, limit = first, start
        yield list(zip(pieces.ids, places, strict=True))


def context_start(tokenizer: Tokenizer, question_ids: Sequence[int]) -> int:
    """Where the context begins in a row, whatever separators the family puts before it."""
    return tokenizer.frame(question_ids, [-1])[0].index(-1)


def best_spans(
    logits: Array, tokens: Sequence[Token], count: int, max_words: int = MAX_ANSWER_WORDS
) -> dict[Place, float]:
    """The best spans' sums of a start and an end logit. `logits` has a row for each token."""
    visible = [(at, place) for at, (_, place) in enumerate(tokens) if place]
    firsts: dict[Place, int] = {}
    for number, (_, place) in enumerate(visible):
        firsts.setdefault(place, number)
    if not firsts:
        return {}
    # A word is as good a start, or end, as the best of its tokens.
    starts, ends = np.maximum.reduceat(logits[[at for at, _ in visible]], list(firsts.values())).T
    words, width = list(firsts), min(max_words, len(firsts))
    padded = np.pad(ends, (0, width - 1), constant_values=-np.inf)
    sums = (starts[:, None] + sliding_window_view(padded, width)).ravel()
    spans = {}
    for at in best_first(sums, count):
        first, further = divmod(at, width)
        if first + further < len(words):
            spans[words[first][0], words[first + further][1]] = sums.item(at)
    return spans
