"""Multiple-choice questions: the options are in a list, or each in a column of its own."""

import os
from collections.abc import Iterator
from dataclasses import replace
from string import ascii_lowercase

from edgebert_runtime.errors import InputError

from .cells import cell_structure, cell_text
from .columns import (
    OPTION_LIST_NAMES,
    answer_column,
    listed,
    named_column,
    option_columns,
    plain_name,
)
from .example import Example, ReadOptions
from .reader import naming_file, read_examples

_ANSWER_NAMES = ("label", "answer", "answerkey", "goldlabel", "correct", "target")


def read_choices(
    path: str | os.PathLike[str], options: ReadOptions, *, labelled: bool = False
) -> Iterator[Example]:
    """Examples that all have `options`. A context, if there is one, goes before the question."""
    for example in read_examples(path, replace(options, label_column=None)):
        with naming_file(path):
            marked = _options(example)
            label = str(_right_option(example, marked, options)) if labelled else None
        text = example.text if example.pair is None else f"{example.pair} {example.text}"
        yield replace(example, text=text, pair=None, label=label, options=tuple(marked.values()))


def _options(example: Example) -> dict[str, str]:
    """Each option, under the mark that the file gives it, or else its place from 0."""
    names, cells, line = list(example.columns), list(example.columns.values()), example.line
    column = named_column(names, OPTION_LIST_NAMES, "--label-column")
    if column is None:
        columns = option_columns(list(map(plain_name, names)))
        marked = {mark: cell_text(cells[index], line) for mark, index in columns.items()}
        while marked and not marked[next(reversed(marked))].strip():  # a question with fewer
            marked.popitem()
    else:
        match cell_structure(cells[column]):
            case {"text": list(texts), "label": list(marks)} if len(marks) == len(texts):
                pass
            case list(texts):
                marks = list(range(len(texts)))
            case _:
                texts = marks = []
        marked = {
            cell_text(mark, line).casefold(): cell_text(text, line)
            for mark, text in zip(marks, texts, strict=True)
        }
    if len(marked) < 2:
        raise InputError(
            f"Line {line} has fewer than two options. Give a JSON list named 'options', or "
            "columns such as A, B, C or option1, option2."
        )
    return marked


def _right_option(example: Example, marked: dict[str, str], options: ReadOptions) -> int:
    names, line = list(example.columns), example.line
    column = answer_column(names, options, _ANSWER_NAMES, line)
    cell = example.columns[names[column]]
    label = cell_text(cell, line).strip().casefold()
    places = {mark: place for place, mark in enumerate(marked)}
    if "a" in places:
        places |= {str(place): place for place in range(len(marked))}
    else:
        places |= dict(zip(ascii_lowercase, range(len(marked)), strict=False))
    by_mark = places.get(label.removesuffix(".0"))
    texts = [text.strip().casefold() for text in marked.values()]
    by_text = texts.index(label) if label in texts else None
    if by_mark is not None and (by_text in (None, by_mark) or not isinstance(cell, str)):
        return by_mark
    if by_mark is not None:
        raise InputError(
            f"Line {line} has an answer that is one option's text and another's mark. "
            "Give the answers as letters, or as numbers in JSON."
        )
    if by_text is None:
        raise InputError(
            f"Line {line} has an answer that is none of its options. Give the option's text, "
            f"or one of {listed(list(places))}."
        )
    return by_text
