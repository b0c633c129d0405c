"""The span of a context that answers a question."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import Any

import numpy as np

from edgebert_converters.calls import Calls
from edgebert_converters.data import Example, read_questions
from edgebert_converters.data.chunking import pair_of
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.agreement import Agreement, Sides, of_answers
from edgebert_converters.scoring.evaluation import labelled_chunks
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.readings import Reading, Text, read_choice
from edgebert_converters.targets.rows import Taught, TrainingRow
from edgebert_converters.tasks import cells, texts
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.read_options import note
from edgebert_runtime.tasks.answering.answerer import NO_ANSWER_THRESHOLD, Answerer
from edgebert_runtime.tasks.model import Ran, check_threshold

HEAD = Head("answering", ("start", "end"))
_PASSAGES_ASKED = 12


def questions(with_pairs: bool) -> list[Text]:
    """The last question of each passage is one that it cannot answer."""
    return [
        Text(question, " ".join(passage.sentences))
        for passage, other in texts.neighbouring_passages()
        for question in (*passage.questions, other.questions[0])
    ]


def by_context(model: Answerer, given: Sequence[Text]) -> Iterable[Text]:
    groups = defaultdict(list)
    for text in given:
        if text.pair is None:
            raise InputError(
                "A model that answers questions is verified on questions with their contexts. "
                f"Name the data's columns 'question' and 'context', or leave out {option('data')}."
            )
        groups[text.pair].append(text)
    return chain.from_iterable(groups.values())


def read(model: Answerer, ran: Sequence[Ran]) -> Iterator[Reading]:
    """The best span, or no answer if that is likelier."""
    for (text, pair, outputs), found in zip(ran, model.decode(ran, top_k=2), strict=True):
        names = ["no answer", *(f"{span.text} ({span.start}-{span.end})" for span in found.spans)]
        # Each as a log of its odds against the best span.
        odds = [_log(found.no_answer_score) - _log(1 - found.no_answer_score)]
        odds += [_log(span.score) - _log(found.spans[0].score) for span in found.spans]
        logits = np.concatenate([output for output, _ in outputs])
        choice = read_choice(Text(text, pair), np.array(odds), names)
        yield replace(choice, output=logits, probabilities=softmax(logits.T))


def _log(probability: float) -> float:
    return math.log(max(probability, 1e-300))


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    return of_answers("answer span", sides)


def settle(model: Answerer, given: Sequence[Text]) -> Head:
    """A model that was never shown a question with no answer hardly ever prefers none."""
    asked = questions(True)[: 5 * _PASSAGES_ASKED]
    found = model.batch([one.text for one in asked], [one.pair or "" for one in asked])
    abstained = np.reshape([one.no_answer_score > NO_ANSWER_THRESHOLD for one in found], (-1, 5))
    tells_them_apart = abstained[:, -1].mean() - abstained[:, :-1].mean() > 0.5
    return model.head.with_usage(abstains=model.head.usage.abstains or bool(tells_them_apart))


def export_texts(model: Answerer) -> list[Text]:
    asked = (Text("What is it about?", text) for text in texts.PORT_TEXTS if text)
    return [*texts.PORT_PAIRS, *asked]


def export_case(model: Answerer, text: Text, output: Array) -> Result:
    result = asdict(model(text.text, text.pair or ""))
    del result["spans"], result["truncated"]
    return {"logits": cells.rounded(output), "result": result}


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


def training_rows(model: Answerer, taught: Iterable[Taught]) -> Iterator[list[TrainingRow]]:
    """A window without the whole answer points at token 0."""
    for example, _ in taught:
        read = [(row, asked.window) for row, asked in model.rows(example.text, example.pair or "")]
        words = [word for _, window in read for _, word in window.tokens[window.kept]]
        start, end = _place(example) or (0, 0)
        inside = [at for at, word in enumerate(words) if word and word[0] < end and start < word[1]]
        rows = []
        for row, window in read:
            size, first = len(window.tokens), window.first
            gold = np.zeros((1 + size, 2), np.float32)
            if inside and first <= inside[0] and inside[-1] < first + size:
                gold[1 + inside[0] - first, 0] = gold[1 + inside[-1] - first, 1] = 1
            else:
                gold[0] = 1
            tokens = [0, *range(window.start, window.start + size)]
            rows.append(TrainingRow(row, tokens, None, gold))
        yield rows


def _place(example: Example) -> tuple[int, int] | None:
    places = ((at, at + len(text)) for text, at in example.answers or () if at is not None)
    return next(places, None)


def run(model: Answerer, chunk: list[Example], **keywords: Any) -> list[Result]:
    if any(example.pair is None for example in chunk):
        raise InputError(
            "A question needs a context. Give --context or --context-file, or a file with the "
            "columns 'question' and 'context'."
        )
    answers = model.batch([example.text for example in chunk], map(pair_of, chunk), **keywords)
    return [{"answer": answer.pop("text"), **answer} for answer in map(asdict, answers)]


def show(example: Example, result: Result) -> Lines:
    yield [example.text]
    if not result["answer"]:
        yield "", cells.score(result), "(no answer)"
    for span in result["spans"] if result["answer"] or len(result["spans"]) > 1 else ():
        yield "", cells.score(span), cells.place(span), span["text"]


def evaluate(
    answer: Answerer,
    examples: Iterable[Example],
    allow_no_answer: bool | None = None,
    threshold: float | None = None,
) -> Scores:
    """No answer is allowed if that is asked for, or if the data has questions without one."""
    refused = allow_no_answer is False
    if allow_no_answer is None:
        allow_no_answer = answer.head.usage.abstains or threshold is not None
    check_threshold(threshold := NO_ANSWER_THRESHOLD if threshold is None else threshold)
    gold: list[list[str]] = []
    found: list[tuple[str, float]] = []
    truncated = 0
    for chunk in labelled_chunks(examples, _answer_texts, gold):
        asked = [example.text for example in chunk]
        results = answer.batch(asked, map(pair_of, chunk), allow_no_answer=False)
        found += [(result.text, result.no_answer_score) for result in results]
        truncated += sum(result.truncated for result in results)
    unanswerable = gold.count([])
    if unanswerable and not (allow_no_answer or refused):
        allow_no_answer = True
        note(
            "Some questions have no answer, so an empty one is allowed. An app gets these scores "
            "only with allow_no_answer=True."
        )
    limit = threshold if allow_no_answer else 1
    predicted = ["" if no_answer > limit else text for text, no_answer in found]
    scores = metrics.answer_scores(gold, predicted)
    return {**scores, "unanswerable": unanswerable, "truncated": truncated}


def _answer_texts(example: Example) -> list[str]:
    if example.answers is None:
        raise InputError(f"Line {example.line} has no answers. Use a file that gives them.")
    return [answer.text for answer in example.answers]


CHOICES = (
    Task(
        name="answering",
        model=Answerer,
        commands=Commands(
            run,
            show,
            evaluate,
            keywords=("top_k", "allow_no_answer", "threshold"),
            other_flags=("context", "context_file", "windows"),  # it always reads in windows
            read=lambda path, reading, _: read_questions(path, reading),
            reads_pairs=True,
            truncation_warning="{count} of the questions were cut at half of {limit} tokens.",
            calls=Calls("always"),
        ),
        class_ending="ForQuestionAnswering",
        saved_head="answering",
        labels=HEAD.labels,
        built_in=questions,
        arrange=by_context,
        read=read,
        agree=agree,
        settle=settle,
        export_texts=export_texts,
        export_case=export_case,
        split_logits=("start_logits", "end_logits"),
        training_rows=training_rows,
        finds_spans=True,
    ),
)
