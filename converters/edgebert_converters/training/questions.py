"""Training rows for extractive questions: where in each window the answer starts and ends."""

from collections.abc import Iterator, Sequence

import numpy as np

from edgebert_converters.data import Example
from edgebert_converters.tasks import CONVERSIONS
from edgebert_converters.training.rows import TrainingRow
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Head
from edgebert_runtime.tasks.answering.windows import question_windows
from edgebert_runtime.tokenizer import Tokenizer

ANSWERING = Head("answering", CONVERSIONS["answering"].labels or ())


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


def question_rows(example: Example, tokenizer: Tokenizer, limit: int) -> Iterator[TrainingRow]:
    """The windows that the runtime reads. One without the whole answer points at token 0."""
    asked, context = tokenizer.ids(example.text), example.pair or ""
    windows = list(question_windows(tokenizer, asked, context, limit))
    words = [word for window in windows for _, word in window.tokens[window.kept]]
    start, end = _place(example) or (0, 0)
    inside = [at for at, word in enumerate(words) if word and word[0] < end and start < word[1]]
    for window in windows:
        size, first = len(window.tokens), window.first
        gold = np.zeros((1 + size, 2), np.float32)
        if inside and first <= inside[0] and inside[-1] < first + size:
            gold[1 + inside[0] - first, 0] = gold[1 + inside[-1] - first, 1] = 1
        else:
            gold[0] = 1
        row = Row(*tokenizer.frame(window.question_ids, window.context_ids))
        yield TrainingRow(row, [0, *range(window.start, window.start + size)], None, gold)


def _place(example: Example) -> tuple[int, int] | None:
    places = ((at, at + len(text)) for text, at in example.answers or () if at is not None)
    return next(places, None)
