"""The items of a JSON array or the values of JSON Lines, one at a time."""

import json
import re
from collections.abc import Iterator

from edgebert_runtime.errors import InputError

from .source import Source

_PIECE = 1 << 16  # a minified array is one line, however long
_LONGEST_TOKEN = len("-Infinity")
_VISIBLE = re.compile(r"[^ \t\n\ufeff]")
_DECODER = json.JSONDecoder()


def json_values(source: Source) -> Iterator[tuple[int, object]]:
    """Each value with the line on which it starts."""
    scanner = _Scanner(source.pieces(_PIECE))
    if not scanner.take("["):
        while scanner.peek():
            yield scanner.line, scanner.value()
        return
    while not scanner.take("]"):
        yield scanner.line, scanner.value()
        if not scanner.take(",") and scanner.peek() != "]":
            raise _invalid(scanner.line, "Expecting ',' or ']'")
    if scanner.peek():
        raise InputError(
            f"Line {scanner.line} follows the end of the JSON array. "
            "Write one array, or one object a line."
        )


class _Scanner:
    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._buffer = ""
        self._position = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        while not (visible := _VISIBLE.search(self._buffer, self._position)):
            self._advance(len(self._buffer))
            if not self._read_more():
                return ""
        self._advance(visible.start())
        return visible[0]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def value(self) -> object:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._position, error.pos)
                near_end = error.pos + _LONGEST_TOKEN >= len(self._buffer)
                cut_short = near_end or error.msg.startswith("Unterminated string")
                if not (cut_short and self._read_more()):
                    raise _invalid(line, error.msg.removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise _invalid(self.line, "Nesting too deep or number too long") from None
            else:
                self._advance(end)
                return value

    def _advance(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """At least doubles what is unread, so that a long value is parsed only a few times."""
        parts = [self._buffer[self._position :]]
        added = 0
        for piece in self._pieces:
            parts.append(piece)
            added += len(piece)
            if added > len(parts[0]):
                break
        self._buffer, self._position = "".join(parts), 0
        return added > 0


def _invalid(line: int, reason: str) -> InputError:
    return InputError(
        f"Line {line} is not valid JSON ({reason}). Correct it, or give the right --input-format."
    )
