"""One of several options for a question."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from edgebert_converters.calls import Calls
from edgebert_converters.data import Example, ReadOptions, label_number, read_choices
from edgebert_converters.data.chunking import single_texts
from edgebert_converters.scoring.agreement import Agreement, Sides, of_candidates
from edgebert_converters.scoring.evaluation import labelled_chunks
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.readings import Text
from edgebert_converters.tasks import cells, reranking, texts
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Head
from edgebert_runtime.tasks.chooser import Chooser


def options_in(path: str, reading: ReadOptions) -> list[Text]:
    """Each question with each of its options, if the file has such."""
    try:
        examples = list(read_choices(path, reading))
    except InputError:  # it was read as texts or pairs without fault, and those serve too
        return []
    return [Text(example.text, option) for example in examples for option in example.options or ()]


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    return of_candidates("option", sides, head.labels, size=None)


def run(model: Chooser, chunk: list[Example], **keywords: Any) -> list[Result]:
    options = (example.options or () for example in chunk)
    return list(map(vars, model.batch(single_texts(chunk), options, **keywords)))


def show(example: Example, result: Result) -> Lines:
    yield result["option"], cells.score(result), example.text


def evaluate(choose: Chooser, examples: Iterable[Example], **keywords: Any) -> Scores:
    gold: list[float] = []
    chosen: list[int] = []
    truncated = 0
    for chunk in labelled_chunks(examples, label_number, gold):
        options = [example.options or () for example in chunk]
        results = choose.batch([example.text for example in chunk], options, **keywords)
        chosen += [result.index for result in results]
        truncated += sum(result.truncated for result in results)
    accuracy = float(np.equal(gold, chosen).mean())
    return {"count": len(gold), "accuracy": accuracy, "truncated": truncated}


CHOICES = (
    Task(
        name="multiple-choice",
        model=Chooser,
        commands=Commands(
            run,
            show,
            evaluate,
            keywords=("windows",),
            other_flags=("option",),
            read=lambda path, reading, _: read_choices(path, reading, labelled=True),
            calls=Calls("always", candidates=2),  # a choice takes two options at the least
        ),
        class_ending="ForMultipleChoice",
        saved_head="multiple-choice",
        labels=("choice",),
        built_in=texts.candidates,
        arrange=texts.with_candidates,
        own_texts=options_in,
        read=reranking.read,
        agree=agree,
    ),
)
