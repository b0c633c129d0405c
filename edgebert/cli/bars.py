"""Progress bars. They go to standard error if that is a terminal, and leave nothing behind."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Generic, TypeVar

from edgebert.cli import terminal
from edgebert_converters.data.reader import Files, paths_in
from edgebert_runtime import progress
from edgebert_runtime.read_options import ReadOptions

Row = TypeVar("Row")

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
_SECONDS_BEFORE_SHOWN = 0.5


@contextmanager
def showing_bars() -> Iterator[None]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    # An error can leave a bar open in a generator, so all are closed before it is printed.
    with ExitStack() as opened:

        @contextmanager
        def draw(what: str, total: float) -> Iterator[Callable[[float], None]]:
            from tqdm import tqdm  # here, since most commands are over before they need a bar

            tqdm.monitor_interval = 0  # its thread would share a benchmark's cores
            terminal.beside_bars = tqdm.external_write_mode
            with tqdm(
                desc=terminal.inert(what),
                total=total,
                bar_format=_FORMAT,
                leave=False,
                delay=_SECONDS_BEFORE_SHOWN,
                miniters=0,
                smoothing=0,
                dynamic_ncols=True,
            ) as shown:
                opened.callback(shown.close)

                def reach(done: float) -> None:
                    shown.update(min(done, total) - shown.n)

                yield reach

        progress.draw = draw
        try:
            yield
        finally:
            progress.draw = terminal.beside_bars = None


def count_rows(
    source: str | Files, reading: ReadOptions, read: Callable[[ReadOptions], Iterable[object]]
) -> int:
    """By a first pass over the files, for a bar. It is 0 with no bar, and for a pipe."""
    paths = paths_in(source)
    stored = all(path != "-" and (os.path.isfile(path) or os.path.isdir(path)) for path in paths)
    return sum(1 for _ in read(reading.quietly())) if progress.draw and stored else 0


class Counted(Generic[Row]):
    """Rows that are read one at a time, and whose number is known."""

    def __init__(self, rows: Iterable[Row], count: int) -> None:
        self._rows, self._count = rows, count

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __length_hint__(self) -> int:
        return self._count
