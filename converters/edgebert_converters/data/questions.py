"""Questions with their contexts and answers: SQuAD's JSON, or one question a row."""

import os
from collections.abc import Iterator
from dataclasses import replace

from edgebert_runtime.errors import InputError

from .cells import cell_structure, cell_text
from .columns import answer_column, named_column, plain_name
from .example import Example, GoldAnswer, ReadOptions
from .gold_answers import gold_answers
from .reader import naming_file, read_examples

_ANSWER_NAMES = ("answer", "answers", "answertext", "answerstext")
_START_NAMES = ("answerstart", "answerstarts", "answersanswerstart")


def read_questions(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Example]:
    """Examples that all have a `pair` and `answers`. `label_column` names the answers."""
    for example in read_examples(path, replace(options, label_column=None)):
        with naming_file(path):
            answered = with_answers(example, options)
        yield answered


def with_answers(example: Example, options: ReadOptions) -> Example:
    if example.answers is not None:
        return example
    return replace(example, answers=_answers(example, options))


def is_answered_question(example: Example) -> bool:
    """Whether it is in SQuAD's layout, or has a context and an answer and no label."""
    names = set(map(plain_name, example.columns))
    by_names = "context" in names and not names.isdisjoint(_ANSWER_NAMES)
    return example.answers is not None or (by_names and example.label is None)


def _answers(example: Example, options: ReadOptions) -> tuple[GoldAnswer, ...]:
    names, cells, line = list(example.columns), list(example.columns.values()), example.line
    if example.pair is None:
        raise InputError(
            f"Line {line} has no context. Name the columns 'question' and 'context', or choose "
            "them with --text-column and --pair-column."
        )
    if not (example.text.strip() and example.pair.strip()):  # it would pass for unanswerable
        raise InputError(f"Line {line} has an empty question or context. Fill it in, or remove it.")
    column = answer_column(names, options, _ANSWER_NAMES, line)
    answers = cells[column]
    # An answer may look like a list, but then it stands in the context just so.
    if isinstance(answers, str) and cell_text(answers, line).strip() not in example.pair:
        answers = cell_structure(answers)
    start = named_column(names, _START_NAMES, "--label-column")
    starts = None if start is None else cell_structure(cells[start])
    return gold_answers(answers, starts, example.pair, line)
