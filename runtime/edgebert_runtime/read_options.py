"""How to read a data file. Here, and not beside the reader, since frozen apps have `fit`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from edgebert_runtime.errors import InputError, option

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
    _quiet: bool = field(default=False, repr=False)
    _noted: set[str] = field(default_factory=set, compare=False, repr=False)

    def __post_init__(self) -> None:
        if (names := self.label_names) is not None:  # as a tuple, the options can be hashed
            names = names.split(",") if isinstance(names, str) else names
            object.__setattr__(self, "label_names", tuple(str(name).strip() for name in names))
        if self.input_format not in (None, *FORMATS):
            raise InputError(f"{option('input_format')} must be one of {', '.join(FORMATS)}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            given = option("encoding", self.encoding)
            raise InputError(f"{given} is unknown. Try cp1252.") from None

    @property
    def no_pair(self) -> bool:
        return str(self.pair_column).casefold() == "none" and self.pair_column is not None

    @property
    def columns(self) -> dict[str, str | int]:
        """Those that are given, by their role."""
        pair = None if self.no_pair else self.pair_column
        roles = {"text": self.text_column, "pair": pair, "label": self.label_column}
        return {role: column for role, column in roles.items() if column is not None}

    def quietly(self) -> Self:
        """For a first look at a file, whose guesses the real reading will tell."""
        return replace(self, _quiet=True)

    def note(self, choice: str, flag: str | None = None) -> None:
        """Tells the user of a guess, once, however often the file is read."""
        if not self._quiet and choice not in self._noted:
            self._noted.add(choice)
            note(choice, flag)


def note(choice: str, flag: str | None = None) -> None:
    logging.getLogger("edgebert").warning(f"{choice} {flag} overrules that." if flag else choice)
