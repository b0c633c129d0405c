"""Cut a context into the windows that a model reads beside a question, and is trained on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edgebert_runtime.tasks.answering.spans import Token, context_start, context_tokens
from edgebert_runtime.text.windows import sliding_windows
from edgebert_runtime.tokenizer import Tokenizer

# Question answering is nearly always fine-tuned on rows of this length, which overlap by a third.
# Later positions are untrained, and the last ones nearly so: the last window is left short.
QUESTION_TOKENS = 384


class QuestionWindow(NamedTuple):
    question_ids: Sequence[int]  # as many as fit
    tokens: list[Token]  # of the context
    first: int  # the place of `tokens[0]` among all the context's tokens
    start: int  # its place in the model's row
    kept: slice  # the tokens that no other window counts

    @property
    def context_ids(self) -> list[int]:
        return [token for token, _ in self.tokens]


def question_windows(
    tokenizer: Tokenizer, question_ids: Sequence[int], context: str, max_length: int
) -> Iterator[QuestionWindow]:
    """At least one window. The question takes at most half of it."""
    room = min(max_length, QUESTION_TOKENS) - tokenizer.special_count(True)
    asked = question_ids[: room // 2]
    start, counted = context_start(tokenizer, asked), 0
    parts, size = context_tokens(tokenizer, context), room - len(asked)
    for tokens, kept in sliding_windows(parts, size, margin=size // 6, fill_last=False):
        yield QuestionWindow(asked, tokens, counted - kept.start, start, kept)
        counted += kept.stop - kept.start
