"""What goes into the reader and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

FORMATS = ("text", "csv", "tsv", "json", "jsonl", "xlsx", "conll")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Settles what a file leaves open. A column is a name, or a number counted from 1."""

    text_column: str | int | None = None
    pair_column: str | int | None = None
    label_column: str | int | None = None
    input_format: str | None = None
    encoding: str | None = None

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """The reading options among a call's keywords or a command's flags."""
        return cls(**{each.name: keywords.get(each.name) for each in fields(cls)})

    @property
    def chosen_columns(self) -> list[str | int]:
        columns = (self.text_column, self.pair_column, self.label_column)
        return [column for column in columns if column is not None]


class GoldAnswer(NamedTuple):
    """`text` is the context from `start` on. `start` is None if the context lacks that text."""

    text: str
    start: int | None


@dataclass(frozen=True)
class Example:
    """One row, line or tagged sentence. `line` is where it starts, counted from 1.

    For a question, `pair` is the context, and `answers` is empty if that holds no answer. With
    `options`, the `label` is the right one's place, from 0.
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
