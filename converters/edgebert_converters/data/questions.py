"""Questions: with a context that holds the answer, or with options to choose from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from string import ascii_lowercase

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.read_options import ReadOptions

from .cell_lists import undamaged_structure
from .cells import cell_text, faults_in
from .columns import OPTION_LIST_NAMES, find_column, listed, named_column, normalize, option_columns
from .example import Example, GoldAnswer
from .reader import Files, PathName, errors_naming, paths_in, read_examples
from .squad import gold_answers

_ANSWER_NAMES = ("answer", "answers", "answertext", "answerstext")
_CHOICE_NAMES = ("label", "answer", "answerkey", "goldlabel", "correct", "target")
_START_NAMES = ("answerstart", "answerstarts", "answersanswerstart")


def read_questions(source: PathName | Files, options: ReadOptions) -> Iterator[Example]:
    """Examples that all have a `pair` and `answers`. `label_column` names the answers."""
    for path, example in _unlabelled(source, options):
        with errors_naming(path):
            answered = with_answers(example, options)
        yield answered


def _unlabelled(
    source: PathName | Files, options: ReadOptions
) -> Iterator[tuple[PathName, Example]]:
    for path in paths_in(source):
        for example in read_examples(path, replace(options, label_column=None)):
            yield path, example


def with_answers(example: Example, options: ReadOptions) -> Example:
    if example.answers is not None:
        return example
    with faults_in(f"Line {example.line}"):
        return replace(example, answers=_answers(example, options))


def is_answered_question(example: Example) -> bool:
    """Whether it is in SQuAD's layout, or has a context and an answer and no label."""
    names = set(map(normalize, example.columns))
    by_names = "context" in names and not names.isdisjoint(_ANSWER_NAMES)
    return example.answers is not None or (by_names and example.label is None)


def _answers(example: Example, options: ReadOptions) -> tuple[GoldAnswer, ...]:
    if example.pair is None:
        raise InputError(
            "It has no context. Name the columns 'question' and 'context', or choose them with "
            f"{option('text_column')} and {option('pair_column')}."
        )
    if not (example.text.strip() and example.pair.strip()):  # it would pass for unanswerable
        raise InputError("It has an empty question or context. Fill it in, or remove it.")
    answers = _answer_cell(example, options, _ANSWER_NAMES)
    # An answer may look like a list, but then it stands in the context just so.
    if isinstance(answers, str) and cell_text(answers).strip() not in example.pair:
        answers = undamaged_structure(answers)
    start = named_column(list(example.columns), _START_NAMES, "label_column")
    return gold_answers(
        answers, start and undamaged_structure(example.columns[start]), example.pair
    )


def read_choices(
    source: PathName | Files, options: ReadOptions, *, labelled: bool = False
) -> Iterator[Example]:
    """Examples that all have `options`. A context, if there is one, goes before the question."""
    for path, example in _unlabelled(source, options):
        with errors_naming(path), faults_in(f"Line {example.line}"):
            marked = _options(example.columns)
            label = str(_right_option(example, marked, options)) if labelled else None
        text = example.text if example.pair is None else f"{example.pair} {example.text}"
        yield replace(example, text=text, pair=None, label=label, options=tuple(marked.values()))


def _options(cells: Mapping[str, object]) -> dict[str, str]:
    """Each option, under the mark that the file gives it, or else its place from 0."""
    if (column := named_column(list(cells), OPTION_LIST_NAMES, "label_column")) is None:
        marked = {mark: cell_text(cells[key]) for mark, key in option_columns([*cells]).items()}
        while marked and not marked[next(reversed(marked))].strip():  # a question with fewer
            marked.popitem()
    else:
        match undamaged_structure(cells[column]):
            case {"text": list(texts), "label": list(marks)} if len(marks) == len(texts):
                pass
            case list(texts):
                marks = list(range(len(texts)))
            case _:
                texts = marks = []
        both = zip(marks, texts, strict=True)
        marked = {cell_text(mark).casefold(): cell_text(text) for mark, text in both}
    if len(marked) < 2:
        raise InputError(
            "It has fewer than two options. Give a JSON list named 'options', or "
            "columns such as A, B, C or option1, option2."
        )
    return marked


def _right_option(example: Example, marked: dict[str, str], options: ReadOptions) -> int:
    cell = _answer_cell(example, options, _CHOICE_NAMES)
    label = cell_text(cell).strip().casefold()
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
            "It has an answer that is one option's text and another's mark. "
            "Give the answers as letters, or as numbers in JSON."
        )
    if by_text is None:
        raise InputError(
            "It has an answer that is none of its options. Give the option's text, "
            f"or one of {listed(list(places))}."
        )
    return by_text


def _answer_cell(example: Example, options: ReadOptions, usual: tuple[str, ...]) -> object:
    """The cell that `label_column` chooses, or else the one with a `usual` name."""
    keys, given = list(example.columns), options.label_column
    if given is not None:
        return example.columns[find_column(keys, given, "label_column")]
    if (key := named_column(keys, usual, "label_column")) is None:
        raise InputError(f"It has no answer. Give {option('label_column')} one of {listed(keys)}.")
    return example.columns[key]
