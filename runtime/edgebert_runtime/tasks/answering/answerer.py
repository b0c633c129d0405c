"""Find the answer to a question in a context of any length."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from edgebert_runtime.encoder.numpy_ops import sigmoid
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.answering.spans import MAX_ANSWER_WORDS, Place, best_spans
from edgebert_runtime.tasks.answering.windows import QuestionWindow, question_windows
from edgebert_runtime.tasks.model import Model, Ran, check_count, check_threshold, matched
from edgebert_runtime.text.utf16 import utf16_offsets

NO_ANSWER_THRESHOLD = 0.5


@dataclass(frozen=True)
class Span:
    """`text` is `context[start:end]`. GUI toolkits that count UTF-16 units want the last two."""

    text: str
    start: int
    end: int
    score: float
    start_utf16: int
    end_utf16: int


@dataclass(frozen=True)
class Answer(Span):
    """The best span, or an empty one at 0 if there is no answer.

    `no_answer_score` is the probability of no answer against the best span. `spans` holds the
    top k, best first, even if no answer won. `truncated` tells that the question was cut.
    """

    no_answer_score: float
    spans: tuple[Span, ...]
    truncated: bool


class Asked(NamedTuple):
    truncated: bool
    window: QuestionWindow


class Answerer(Model):
    task = "answering"

    def __call__(
        self,
        question: str,
        context: str,
        *,
        top_k: int = 1,
        allow_no_answer: bool | None = None,
        threshold: float = NO_ANSWER_THRESHOLD,
        max_words: int = MAX_ANSWER_WORDS,
    ) -> Answer:
        """The part of `context` that answers `question`. A long context is read in windows.

        With `allow_no_answer`, the answer is empty if its `no_answer_score` is over `threshold`.
        That is the default for a model that was trained to abstain, as on SQuAD 2.
        """
        return self.batch(
            [question],
            [context],
            top_k=top_k,
            allow_no_answer=allow_no_answer,
            threshold=threshold,
            max_words=max_words,
        )[0]

    def batch(
        self,
        questions: Iterable[str],
        contexts: Iterable[str],
        *,
        top_k: int = 1,
        allow_no_answer: bool | None = None,
        threshold: float = NO_ANSWER_THRESHOLD,
        max_words: int = MAX_ANSWER_WORDS,
    ) -> list[Answer]:
        """Answer each question from its own context. The results are the same as one by one."""
        check_count(top_k, "top_k")
        check_count(max_words, "max_words")
        check_threshold(threshold)
        if allow_no_answer is None:
            allow_no_answer = self.head.usage.abstains
        if threshold != NO_ANSWER_THRESHOLD and not allow_no_answer:
            raise InputError("A threshold decides when there is no answer. Allow no answer too.")
        inputs = matched(questions, contexts, ("questions", "contexts"))
        limit = threshold if allow_no_answer else 1
        decode = partial(self.decode, top_k=top_k, threshold=limit, max_words=max_words)
        return self.process(inputs, self.rows, decode)

    def rows(self, text: str, pair: str = "") -> Iterator[tuple[Row, Asked]]:
        _, ids = self._leading(text)
        for window in question_windows(self.tokenizer, ids, pair, self.max_length):
            row = self._pair_row(window.question_ids, window.context_ids)
            yield row, Asked(len(window.question_ids) < len(ids), window)

    def decode(
        self,
        ran: Iterable[Ran],
        top_k: int = 1,
        threshold: float = 1,
        max_words: int = MAX_ANSWER_WORDS,
    ) -> Iterator[Answer]:
        for _, context, outputs in ran:
            tally = _Tally(top_k, max_words)
            for logits, asked in outputs:
                tally.add(logits, asked)
            yield tally.answer(context, threshold)


class _Tally:
    """Gathers one question's windows. One softmax spans them all, so their scores compare."""

    def __init__(self, top_k: int, max_words: int) -> None:
        self._top_k, self._max_words = top_k, max_words
        self._spans: dict[Place, float] = {}
        self._log_totals = np.full(2, -np.inf)
        self._no_answer = np.full(2, np.inf)
        self._truncated = False

    def add(self, logits: Array, asked: Asked) -> None:
        self._truncated, window = asked
        context = logits[window.start : window.start + len(window.tokens)]
        self._log_totals = np.logaddexp.reduce(np.vstack([self._log_totals, context[window.kept]]))
        # The first token stands for no answer, which holds only if every window says so.
        if logits[0].sum() < self._no_answer.sum():
            self._no_answer = logits[0].astype(np.float64)
        found = best_spans(context, window.tokens, self._top_k, self._max_words)
        # In rising order, a span that two windows saw keeps its better logit.
        merged = dict(sorted([*self._spans.items(), *found.items()], key=lambda span: span[1]))
        self._spans = dict(sorted(merged.items(), key=lambda span: -span[1])[: self._top_k])

    def answer(self, context: str, threshold: float) -> Answer:
        log_total = np.logaddexp(self._log_totals, self._no_answer).sum()
        utf16 = utf16_offsets(context, (end for place in self._spans for end in place))
        spans = []
        for (start, end), logit in self._spans.items():
            score = math.exp(min(logit - log_total, 0))
            spans.append(Span(context[start:end], start, end, score, utf16[start], utf16[end]))
        no_answer = float(
            sigmoid(self._no_answer.sum() - max(self._spans.values(), default=-math.inf))
        )
        best = spans[0] if spans and no_answer <= threshold else Span("", 0, 0, no_answer, 0, 0)
        return Answer(
            **vars(best), no_answer_score=no_answer, spans=tuple(spans), truncated=self._truncated
        )
