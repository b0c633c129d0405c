"""What goes into the reader and what comes out."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

from edgebert_runtime.errors import InputError

FORMATS = (
    "text",
    "csv",
    "tsv",
    "json",
    "jsonl",
    "xlsx",
    "conll",
    "fasttext",
    "parquet",
    "document",
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Settles what a file leaves open. A column is a name, or a number counted from 1."""

    text_column: str | int | None = None
    pair_column: str | int | None = None
    label_column: str | int | None = None
    input_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    records: str | None = None
    label_names: Sequence[str] | None = None
    _noted: set[str] = field(default_factory=set, compare=False, repr=False)

    def __post_init__(self) -> None:
        if (names := self.label_names) is not None:  # as a tuple, the options can be hashed
            names = names.split(",") if isinstance(names, str) else names
            object.__setattr__(self, "label_names", tuple(str(name).strip() for name in names))
        if self.input_format not in (None, *FORMATS):
            raise InputError(f"--input-format must be one of {', '.join(FORMATS)}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"--encoding {self.encoding!r} is unknown. Try cp1252.") from None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """The reading options among a call's keywords or a command's flags."""
        return cls(**{f.name: keywords[f.name] for f in fields(cls) if f.name in keywords})

    @property
    def no_pair(self) -> bool:
        return str(self.pair_column).casefold() == "none" and self.pair_column is not None

    @property
    def chosen_columns(self) -> list[str | int]:
        columns = (self.text_column, None if self.no_pair else self.pair_column, self.label_column)
        return [column for column in columns if column is not None]

    def note(self, choice: str, flag: str | None = None) -> None:
        """Tells the user of a guess, once, however often the file is read."""
        if choice not in self._noted:
            self._noted.add(choice)
            note(choice, flag)


def note(choice: str, flag: str | None = None) -> None:
    logging.getLogger("edgebert").warning(f"{choice} {flag} overrules that." if flag else choice)


class GoldAnswer(NamedTuple):
    """`text` is the context from `start` on. `start` is None if the context lacks that text."""

    text: str
    start: int | None


class DocumentFile(NamedTuple):
    """Where a text came from, and how to write another in the same way."""

    name: str  # within its folder, or "" for standard input
    codec: str
    mark: bytes  # of byte order, if the file starts with one

    def encoded(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, "replace")


@dataclass(frozen=True)
class Example:
    """One row, line or tagged sentence. `line` is where it starts, counted from 1.

    For a question, `pair` is the context, and `answers` is empty if that holds no answer. With
    `options`, the `label` is the right one's place, from 0. `ends_batch` means that the next
    example has yet to arrive through a pipe.
    """

    text: str
    pair: str | None = None
    label: str | tuple[str, ...] | None = None
    words: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    line: int = 0
    columns: Mapping[str, object] = field(default_factory=dict)
    answers: tuple[GoldAnswer, ...] | None = None
    options: tuple[str, ...] | None = None
    file: DocumentFile | None = None
    ends_batch: bool = field(default=False, compare=False)
