"""Print results and messages, so that no text can steer the terminal."""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence

# Control characters, line separators, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def prepare() -> None:
    """A console that cannot show a character gets its escape code instead of a crash."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def inert(text: object) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def show(*cells: object) -> None:
    """One line of results, with tabs between its cells."""
    print("\t".join(map(inert, cells)))


def show_json(value: object) -> None:
    print(json.dumps(value))


def show_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [list(map(inert, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def tell(message: str) -> None:
    """Progress, a warning or an error."""
    print("\n".join(map(inert, message.split("\n"))), file=sys.stderr, flush=True)
