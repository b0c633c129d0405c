"""SQuAD's nested JSON, versions 1 and 2, and answers in its form or in simpler ones."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, TypeVar

from edgebert_runtime.errors import InputError

from .cells import cell_text, faults_in
from .example import GoldAnswer, Record

Kind = TypeVar("Kind")


def is_squad(value: object) -> bool:
    match value:
        case {"data": [{"paragraphs": _}, *_]} | {"paragraphs": [{"qas": _}, *_]}:
            return True
    return False


def squad_records(value: Any, line: int) -> Iterator[Record]:
    """`value` is the whole file, or one article."""
    for number, article in enumerate(value.get("data", [value]), start=1):
        with faults_in(f"Article {number}"):
            for paragraph in _field(article, "paragraphs", list):
                context = _field(paragraph, "context", str)
                for entry in _field(paragraph, "qas", list):
                    question = _field(entry, "question", str)
                    cells = {"id": entry.get("id", ""), "question": question, "context": context}
                    if (is_impossible := entry.get("is_impossible") is True) or "answers" in entry:
                        cells["answers"] = [] if is_impossible else entry["answers"]
                    yield Record(line, cells, "squad")


def gold_answers(answers: object, starts: object, context: str) -> tuple[GoldAnswer, ...]:
    """`answers` is a text, an object with `text` and `answer_start`, or a list of either."""
    if isinstance(answers, dict):
        if "text" not in answers:
            raise InputError("An answer has no 'text'. Add it.")
        return gold_answers(answers["text"], answers.get("answer_start"), context)
    if isinstance(answers, list):
        both = zip_longest(answers, starts if isinstance(starts, list) else [starts])
        return tuple(one for pair in both for one in gold_answers(*pair, context))
    text = cell_text(answers).strip()
    if not text:
        return ()
    stated = cell_text(starts).strip()
    near = int(stated) if re.fullmatch("[0-9]{1,9}", stated) else None
    return (GoldAnswer(text, nearest_occurrence(text, context, near)),)


def nearest_occurrence(text: str, context: str, near: int | None) -> int | None:
    """The occurrence nearest to the stated offset, which trimming or line ends may have moved."""
    if near is None:
        whole_words = re.search(rf"(?<!\w){re.escape(text)}(?!\w)", context)
        near = whole_words.start() if whole_words else 0
    around = (context.rfind(text, 0, near + len(text)), context.find(text, near))
    return min((at for at in around if at >= 0), key=lambda at: abs(at - near), default=None)


def _field(record: object, key: str, kind: type[Kind]) -> Kind:
    value = record.get(key) if isinstance(record, dict) else None
    if not isinstance(value, kind):
        raise InputError(f"An entry has no valid {key!r}, which SQuAD's layout needs. Correct it.")
    return value
