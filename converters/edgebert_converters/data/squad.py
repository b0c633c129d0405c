"""SQuAD's nested JSON, versions 1 and 2: articles hold paragraphs, which hold questions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

from edgebert_runtime.errors import InputError

from .cells import cell_text, row_example
from .columns import choose_columns
from .example import Example, ReadOptions
from .gold_answers import gold_answers

Kind = TypeVar("Kind")

_COLUMNS = ("id", "question", "context")


def is_squad(value: object) -> bool:
    match value:
        case {"data": [{"paragraphs": _}, *_]} | {"paragraphs": [{"qas": _}, *_]}:
            return True
    return False


def squad_examples(value: Any, line: int, options: ReadOptions) -> Iterator[Example]:
    """`value` is the whole file, or one article."""
    chosen = choose_columns(_COLUMNS, options, labelled=False)
    for number, article in enumerate(value.get("data", [value]), start=1):
        try:
            for paragraph in _field(article, "paragraphs", list):
                context = _field(paragraph, "context", str)
                for entry in _field(paragraph, "qas", list):
                    question = _field(entry, "question", str)
                    cells = (cell_text(entry.get("id"), line), question, context)
                    example = row_example(
                        cells, chosen, line, dict(zip(_COLUMNS, cells, strict=True))
                    )
                    if entry.get("is_impossible") is True:
                        example = replace(example, answers=())
                    elif "answers" in entry:
                        answers = gold_answers(entry["answers"], None, context, line)
                        example = replace(example, answers=answers)
                    yield example
        except InputError as error:
            raise InputError(f"Article {number}: {error}") from None


def _field(record: object, key: str, kind: type[Kind]) -> Kind:
    value = record.get(key) if isinstance(record, dict) else None
    if not isinstance(value, kind):
        raise InputError(f"An entry has no valid {key!r}, which SQuAD's layout needs. Correct it.")
    return value
