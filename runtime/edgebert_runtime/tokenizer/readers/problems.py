"""Gathering everything that is wrong with a tokenizer's files into one error."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

from edgebert_runtime.errors import CheckpointError

_REQUIRED = object()


class UnsupportedError(Exception):
    """A sound tokenizer uses something that is not implemented here."""


class Problems:
    def __init__(self) -> None:
        self._reasons: list[str] = []

    def add(self, reason: str) -> None:
        self._reasons.append(reason)

    @contextlib.contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """Note why a part cannot be read, and carry on with the next."""
        try:
            yield
        except UnsupportedError as error:
            self.add(f"{part}: {error} is not supported")
        except OSError as error:
            self.add(f"{part} cannot be read: {error.strerror}")
        except KeyError as error:
            self.add(f"{part} is damaged: it lacks {error}")
        except (ValueError, TypeError, IndexError, ArithmeticError, RecursionError) as error:
            self.add(f"{part} is damaged: {error}")

    def error(self) -> CheckpointError:
        return CheckpointError(
            "The tokenizer cannot be used. Download damaged files again, or choose a checkpoint "
            "with a standard WordPiece, Unigram or byte-level BPE tokenizer."
            + "".join(f"\n- {reason}" for reason in self._reasons)
        )

    def raise_any(self) -> None:
        if self._reasons:
            raise self.error()


def field(record: Any, name: str, *types: type | None, default: Any = _REQUIRED) -> Any:
    """A member of a JSON object, checked to be of one of the types."""
    if not isinstance(record, dict):
        raise TypeError(f"an object with '{name}' was expected")
    if name not in record and default is not _REQUIRED:
        return default
    value = record[name]
    if (None if value is None else type(value)) not in types:
        raise TypeError(f"'{name}' has the wrong type")
    return value


def unsigned(record: Any, name: str) -> int:
    number: int = field(record, name, int)
    if not 0 <= number < 2**32:
        raise ValueError(f"'{name}' is out of range")
    return number


def require_text(tokens: Iterable[str]) -> None:
    """Raises unless all are strings that UTF-8 can store."""
    "".join(tokens).encode()
