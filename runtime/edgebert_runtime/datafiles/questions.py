"""Questions with their contexts and answers: SQuAD's JSON, or one question a row."""

import os
from collections.abc import Iterator
from dataclasses import replace

from edgebert_runtime.errors import InputError

from .cells import cell_structure, cell_text
from .columns import find_column, listed, named_column
from .example import Example, GoldAnswer, ReadOptions
from .gold_answers import gold_answers
from .reader import naming_file, read_examples

_ANSWER_NAMES = ("answer", "answers", "answertext", "answerstext")
_START_NAMES = ("answerstart", "answerstarts", "answersanswerstart")


def read_questions(path: str | os.PathLike[str], options: ReadOptions) -> Iterator[Example]:
    """Examples that all have a `pair` and `answers`. `label_column` names the answers."""
    for example in read_examples(path, replace(options, label_column=None)):
        if example.answers is None:
            with naming_file(path):
                example = replace(example, answers=_answers(example, options))
        yield example


def _answers(example: Example, options: ReadOptions) -> tuple[GoldAnswer, ...]:
    names, cells, line = list(example.columns), list(example.columns.values()), example.line
    if example.pair is None:
        raise InputError(
            f"Line {line} has no context. Name the columns 'question' and 'context', or choose "
            "them with --text-column and --pair-column."
        )
    if not (example.text.strip() and example.pair.strip()):  # it would pass for unanswerable
        raise InputError(f"Line {line} has an empty question or context. Fill it in, or remove it.")
    column = find_column(names, options.label_column, "--label-column")
    if column is None:
        column = named_column(names, _ANSWER_NAMES, "--label-column")
    if column is None:
        raise InputError(
            f"Line {line} has no answer. Choose one of {listed(names)} with --label-column."
        )
    answers = cells[column]
    # An answer may look like a list, but then it stands in the context just so.
    if isinstance(answers, str) and cell_text(answers, line).strip() not in example.pair:
        answers = cell_structure(answers)
    start = named_column(names, _START_NAMES, "--label-column")
    starts = None if start is None else cell_structure(cells[start])
    return gold_answers(answers, starts, example.pair, line)
