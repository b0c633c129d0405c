"""Lessons for extractive questions: where in each window the answer starts and ends."""

from collections.abc import Iterator, Sequence

import numpy as np

from edgebert_converters.checkpoint.tasks import FIXED_LABELS
from edgebert_converters.data import Example
from edgebert_converters.training.lessons import Lesson
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Head
from edgebert_runtime.tasks.answering.spans import context_start, context_tokens
from edgebert_runtime.text.windows import sliding_windows
from edgebert_runtime.tokenizer import Tokenizer

ANSWERING = Head("answering", FIXED_LABELS["answering"])


def with_findable_answers(examples: Sequence[Example], notes: list[str]) -> list[Example]:
    """An answer that its context lacks cannot be pointed at, and must not pass for none."""
    kept = [example for example in examples if not example.answers or _place(example)]
    if not any(example.answers for example in kept):
        raise InputError(
            "No answer stands in its context. Each must be a part of it, letter for letter."
        )
    if lost := len(examples) - len(kept):
        notes.append(f"{lost} questions were left out, as their answers are not in their contexts.")
    return kept


def question_lessons(example: Example, tokenizer: Tokenizer, limit: int) -> Iterator[Lesson]:
    """The windows that the runtime reads. One without the whole answer points at token 0."""
    room = limit - tokenizer.special_count(True)
    asked = tokenizer.ids(example.text)[: room // 2]
    tokens = [token for part in context_tokens(tokenizer, example.pair or "") for token in part]
    start, end = _place(example) or (0, 0)
    inside = [
        at for at, (_, word) in enumerate(tokens) if word and word[0] < end and start < word[1]
    ]
    shift = context_start(tokenizer, asked)
    for window, _ in sliding_windows([list(range(len(tokens)))], room - len(asked)):
        gold = np.zeros((1 + len(window), 2), np.float32)
        if inside and window[0] <= inside[0] and inside[-1] <= window[-1]:
            gold[1 + inside[0] - window[0], 0] = gold[1 + inside[-1] - window[0], 1] = 1
        else:
            gold[0] = 1
        row = Row(*tokenizer.frame(asked, [tokens[at][0] for at in window]))
        yield Lesson(row, [0, *range(shift, shift + len(window))], None, gold)


def _place(example: Example) -> tuple[int, int] | None:
    places = ((at, at + len(text)) for text, at in example.answers or () if at is not None)
    return next(places, None)
