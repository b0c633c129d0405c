"""The `data` of `convert`, `distill` and `train`: a path, or the examples themselves."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard, cast

from edgebert_converters.data import Example, Files, ReadOptions, read_examples, read_questions
from edgebert_converters.data.folders import folder_files
from edgebert_converters.data.json_files import value_records
from edgebert_converters.data.questions import is_answered_question, with_answers
from edgebert_converters.data.reader import paths_in
from edgebert_converters.data.records import examples_of
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.model import as_batch

PathName = str | os.PathLike[str]
Data = PathName | Files | Iterable[str | tuple[str, str] | Mapping[str, object]]


def is_paths(data: object) -> TypeGuard[PathName | Files]:
    """Whether `data` names files, and is not the examples themselves."""
    return isinstance(data, str | os.PathLike | Files)


def data_files(data: Data | None) -> list[PathName]:
    """What reading `data` opens: each file, and the files in each folder."""
    paths = paths_in(data) if is_paths(data) else ()
    folders = (Path(path) for path in paths if os.path.isdir(path))
    return [*paths, *(file for folder in folders for file in folder_files(folder))]


def examples_in(data: Data, reading: ReadOptions, labelled: bool) -> Iterator[Example]:
    if is_paths(data):
        return read_examples(data, reading, labelled=labelled, allow_empty_labels=True)
    items = as_batch(cast(Iterable[Any], data), "data")
    records = enumerate(map(_record, items), start=1)
    if labelled or any(isinstance(item, Mapping) for item in items):
        return examples_of(value_records(records, reading), reading, labelled)
    # Plain texts and pairs have no columns to choose from, and may be mixed.
    return (Example(r["text"], r.get("text_pair"), line=line) for line, r in records)


def labelled_examples(data: Data, reading: ReadOptions, answering: bool) -> Iterator[Example]:
    """Texts with labels or tags, or questions with answers if that is what the data holds."""
    if is_paths(data):
        can_peek = os.path.isfile(paths_in(data)[0])  # a pipe can be read only once
    else:
        data, can_peek = as_batch(cast(Iterable[Any], data), "data"), True
    if not (answering or (can_peek and _starts_with_a_question(data, reading))):
        return examples_in(data, reading, labelled=True)
    if is_paths(data):
        return read_questions(data, reading)
    unanswered = examples_in(data, replace(reading, label_column=None), labelled=False)
    return (with_answers(example, reading) for example in unanswered)


def _starts_with_a_question(data: Data, reading: ReadOptions) -> bool:
    try:
        first = next(examples_in(data, reading.quietly(), labelled=False), None)
    except InputError:
        return False  # reading it for its labels will say what is wrong
    return first is not None and is_answered_question(first)


def _record(item: object) -> dict[str, Any]:
    match item:
        case str(text):
            return {"text": text}
        case (str(text), str(pair)):
            return {"text": text, "text_pair": pair}
        case Mapping():
            return {str(k): list(v) if isinstance(v, tuple) else v for k, v in item.items()}
    raise InputError("Each item of data must be a string, a pair of strings, or a dict.")
