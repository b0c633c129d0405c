"""Answers to questions, as transformers 4 gave them. Version 5 has no such pipeline."""

from collections.abc import Iterator, Mapping
from typing import Any

from edgebert.compat.arguments import shortened
from edgebert.compat.pipelines.base import Pipeline, is_one
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.answering.answerer import Answer, Answerer
from edgebert_runtime.tasks.answering.windows import QUESTION_TOKENS
from edgebert_runtime.tasks.model import as_batch, check_count, matched

_USAGE = 'Give question= and context=, or {"question": ..., "context": ...}, or a list of those.'


class QuestionAnswering(Pipeline[Answerer]):
    runs = Answerer
    converted_for = "answering"

    def __call__(self, question: Any = None, context: Any = None, **arguments: Any) -> Any:
        inputs = question
        if context is not None and is_one(question):
            inputs = {"question": question, "context": context}
        elif context is not None:
            questions = as_batch(question, "questions")
            contexts = [context] * len(questions) if isinstance(context, str) else context
            pairs = matched(questions, contexts, ("questions", "contexts"))
            inputs = [{"question": asked, "context": text} for asked, text in pairs]
        found = self._results(inputs, arguments)
        is_list = not (is_one(inputs) or isinstance(inputs, Iterator))
        return found[0] if is_list and len(found) == 1 else found

    def _run(
        self,
        inputs: list[Any],
        *,
        top_k: int = 1,
        handle_impossible_answer: bool = False,
        max_answer_len: int = 15,
        max_seq_len: int = QUESTION_TOKENS,
    ) -> list[Any]:
        check_count(max_answer_len, "max_answer_len")
        check_count(max_seq_len, "max_seq_len")
        if max_seq_len > QUESTION_TOKENS:
            raise InputError(
                f"Any context is read whole, in windows of up to {QUESTION_TOKENS} tokens. "
                "Leave max_seq_len out."
            )
        if not all(isinstance(x, Mapping) and {"question", "context"} <= set(x) for x in inputs):
            raise InputError(_USAGE)
        answers = shortened(self.model, max_seq_len).batch(
            [one["question"] for one in inputs],
            [one["context"] for one in inputs],
            top_k=top_k,
            max_words=max_answer_len,
        )
        found = [_entries(answer, handle_impossible_answer)[:top_k] for answer in answers]
        return [entries[0] if len(entries) == 1 else entries for entries in found]


def _entries(answer: Answer, may_be_empty: bool) -> list[dict[str, Any]]:
    entries: list[dict[str, Any]] = [
        {"score": span.score, "start": span.start, "end": span.end, "answer": span.text}
        for span in answer.spans
    ]
    if may_be_empty or not entries:
        # no_answer_score weighs it against the best span alone. This is on the spans' scale.
        chance = answer.no_answer_score
        score = min(answer.score * chance / (1 - chance), 1.0) if chance < 1 else 1.0
        entries.append({"score": score, "start": 0, "end": 0, "answer": ""})
    return sorted(entries, key=lambda entry: -entry["score"])
