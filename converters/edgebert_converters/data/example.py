"""What comes out of the reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Cells = dict[str, Any]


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


class Record(NamedTuple):
    """One row, line, sentence or document, with every cell as its file has it."""

    line: int
    cells: Cells
    format: str
    file: DocumentFile | None = None
    ends_batch: bool = False
    annotation: Any = None  # the labels, once the layout of a labelling tool has been recognised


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
