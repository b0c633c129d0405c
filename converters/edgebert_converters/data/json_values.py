"""The items of a JSON array or the values of JSON Lines, one at a time."""

import json
import re
from collections.abc import Iterator

from edgebert_runtime.errors import InputError

_VISIBLE = re.compile(r"[^ \t\n\ufeff]")
_DECODER = json.JSONDecoder()


def json_values(pieces: Iterator[str]) -> Iterator[tuple[int, object]]:
    """Each value with the line on which it starts."""
    scanner = _Scanner(pieces)
    if not scanner.take("["):
        while scanner.peek():
            yield scanner.line, scanner.value()
        return
    while not scanner.take("]"):
        yield scanner.line, scanner.value()
        if not scanner.take(",") and scanner.peek() != "]":
            raise _invalid(scanner.line, "Expecting ',' or ']'")
    if scanner.peek():
        raise _invalid(scanner.line, "It follows the end of the array")


class _Scanner:
    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._buffer, self._position, self.line = pieces, "", 0, 1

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
                self._advance(end)
                return value
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._position, error.pos)
                near_end = error.pos + len("-Infinity") >= len(self._buffer)  # the longest token
                if not ((near_end or "Unterminated" in error.msg) and self._read_more()):
                    raise _invalid(line, error.msg.removesuffix(" at")) from None
            except (RecursionError, ValueError):
                raise _invalid(self.line, "Nesting too deep or number too long") from None

    def _advance(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """At least doubles what is unread, so that a long value is parsed only a few times."""
        parts, added = [self._buffer[self._position :]], 0
        while added <= len(parts[0]) and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            added += len(piece)
        self._buffer, self._position = "".join(parts), 0
        return added > 0


def _invalid(line: int, reason: str) -> InputError:
    return InputError(f"Line {line} is not valid JSON ({reason}). Check it and --input-format.")
