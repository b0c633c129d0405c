"""Redact every cell of a record, nested ones too. The cells of one record share their names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from edgebert.cli.redaction.fields import AMOUNT, PERSON, field_type
from edgebert.cli.redaction.finder import Finder
from edgebert_converters.data import Record
from edgebert_converters.data.columns import WORD_NAMES, find_column, normalize
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.tagging.names import person_type
from edgebert_runtime.tasks.tagging.redaction import Findings, redacted
from edgebert_runtime.text.layers import Marked

_RECORDS_AT_ONCE, _CHARACTERS_AT_ONCE = 256, 1 << 18
_AMOUNT = re.compile(r"-?\d{1,9}(?:[.,]\d+)?")


class _Leaf(NamedTuple):
    column: str
    field: str | None  # the type that its own key gives it
    text: str


# Gives the stretches to hide in a text, which stands under a key.
_Hide = Callable[[object, str], Sequence[Marked]]


class CellRedactor:
    """`keep` names the columns to copy. `counts` has how much was hidden in each of the others."""

    def __init__(self, find: Finder, keep: Sequence[str]) -> None:
        self._find, self._keep = find, keep
        self.counts: Counter[str] = Counter()

    def __call__(self, records: Iterable[Record]) -> Iterator[tuple[Record, int]]:
        """Each record as it may be shown, and how much it hides."""
        waiting: list[tuple[Record, list[_Leaf]]] = []
        characters = 0
        for record in records:
            waiting.append((record, leaves := self._leaves(record)))
            characters += sum(len(leaf.text) for leaf in leaves)
            is_full = len(waiting) >= _RECORDS_AT_ONCE or characters > _CHARACTERS_AT_ONCE
            if is_full or record.ends_batch:
                yield from self._redacted(waiting)
                waiting, characters = [], 0
        yield from self._redacted(waiting)

    def _columns(self, record: Record) -> list[str]:
        kept = {"tags"} if record.format == "conll" else set()
        for name in self._keep:
            try:
                kept.add(find_column(list(record.cells), name, "keep"))
            except InputError:
                if record.format != "json":  # whose objects may differ in their keys
                    raise
        return [column for column in record.cells if column not in kept]

    def _leaves(self, record: Record) -> list[_Leaf]:
        leaves: list[_Leaf] = []
        for column in self._columns(record):

            def collect(key: object, text: str, column: str = column) -> Sequence[Marked]:
                leaves.append(_Leaf(column, field_type(key), text))
                return ()

            _rewritten(column, record.cells[column], collect)
        return leaves

    def _redacted(self, waiting: list[tuple[Record, list[_Leaf]]]) -> Iterator[tuple[Record, int]]:
        found = iter(self._find([leaf.text for _, leaves in waiting for leaf in leaves]))
        for record, leaves in waiting:
            hidden = self._hidden(leaves, [next(found) for _ in leaves])
            in_order, cells = iter(hidden), dict(record.cells)
            for column in self._columns(record):
                self.counts[column] += 0
                cells[column] = _rewritten(column, cells[column], lambda *_, o=in_order: next(o))
            for leaf, marks in zip(leaves, hidden, strict=True):
                self.counts[leaf.column] += len(marks)
            yield record._replace(cells=cells), sum(map(len, hidden))

    def _hidden(self, leaves: list[_Leaf], found: list[Findings]) -> list[list[Marked]]:
        known, person = self._find.names_in(found), person_type(self._find.types)
        for leaf in leaves:
            if leaf.field == PERSON and person:
                known.add_name(leaf.text, person)
            elif leaf.field == "SECRET" and leaf.field in self._find.types:
                known.add_secret(leaf.text)
        hidden = []
        for (_, field, text), findings in zip(leaves, found, strict=True):
            marks, label = findings.hidden(known), person if field == PERSON else field
            if field == AMOUNT and _AMOUNT.fullmatch(text):
                marks = []
            elif label and label in self._find.types:
                marks = [Marked(0, len(text), label)]
            hidden.append(marks)
        return hidden


def _rewritten(key: object, value: Any, hide: _Hide) -> Any:
    """The value with its structure, and as it is if it hides nothing.

    A list that is written inside a string stays text: "[4111 1111 1111 1111]" may be a card.
    """
    match value:
        case None | bool():
            return value
        case dict():
            return {name: _rewritten(name, item, hide) for name, item in value.items()}
        case [str(), *_] if normalize(key) in WORD_NAMES and all(type(w) is str for w in value):
            return _rewritten_words(value, hide(key, " ".join(value)))
        case list() | tuple():
            return [_rewritten(key, item, hide) for item in value]
    text = str(value)
    marks = hide(key, text) if text.strip() else ()
    return redacted(text, marks) if marks else value


def _rewritten_words(words: Sequence[str], marks: Sequence[Marked]) -> list[str]:
    """A sentence that is split into words is read whole, and keeps one item for each word."""
    rewritten, start, at = [], 0, 0
    for word in words:
        while at < len(marks) and marks[at].end <= start:
            at += 1
        is_hidden = at < len(marks) and marks[at].start < start + len(word)
        rewritten.append(f"[{marks[at].label}]" if is_hidden else word)
        start += len(word) + 1
    return rewritten
