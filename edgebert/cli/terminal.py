"""Print results and messages, so that no text can steer the terminal."""

import errno
import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TextIO

# Control characters, line separators, the marks that reorder text on screen, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Set while bars are drawn. It takes them off a stream for as long as it is entered.
beside_bars: Callable[[TextIO], AbstractContextManager[None]] | None = None


def prepare() -> None:
    """Files and pipes get UTF-8, where Windows would use a code page, unless the user set another.

    A console that cannot show a character gets its escape code instead of a crash.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keep = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if keep else "utf-8", errors="backslashreplace")


class _Notes(logging.Handler):
    """Each once, although a training run reads the same labels at several steps."""

    def __init__(self) -> None:
        super().__init__()
        self._told: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._told:
            self._told.add(message)
            tell(f"note: {message}")


@contextmanager
def showing_notes() -> Iterator[None]:
    """Shows what the library logs, such as its guesses about a data file."""
    logger, handler = logging.getLogger("edgebert"), _Notes()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def write(text: str = "", *, flush: bool = False) -> None:
    """Write to standard output, and raise BrokenPipeError on any system if its reader has gone."""
    try:
        print(text, end="", flush=flush)
    except OSError as error:
        if error.errno == errno.EINVAL:  # Windows' word for a closed pipe
            raise BrokenPipeError from error
        raise


def inert(text: object) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def inert_lines(text: str) -> str:
    return "\n".join(map(inert, text.split("\n")))


def show(*cells: object) -> None:
    """One line of results, with tabs between its cells."""
    write("\t".join(map(inert, cells)) + "\n")


def show_json(value: object) -> None:
    write(json.dumps(value) + "\n")


def show_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [list(map(inert, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        write("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")


def tell(message: str) -> None:
    """Progress, a warning or an error."""
    with beside_bars(sys.stderr) if beside_bars else nullcontext():
        print(inert_lines(message), file=sys.stderr, flush=True)
