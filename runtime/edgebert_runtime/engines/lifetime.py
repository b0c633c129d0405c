"""One engine shared by an app's threads: closing waits for them, and a fork cannot hang."""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edgebert_runtime.engines.base import Engine, Reduce, Row, Run
from edgebert_runtime.errors import DeviceError, InputError
from edgebert_runtime.format.spec import Array


class SharedEngine:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._closed = self._forked = False
        self._calls = 0
        self._idle = threading.Condition()
        _alive.add(self)

    @contextmanager
    def in_use(self) -> Iterator[Run]:
        """Keeps the engine open for one whole call, however many batches that runs."""
        with self._idle:
            if self._closed:
                raise InputError("This model is closed. Load it again to use it.")
            if self._forked:
                raise DeviceError(
                    "This model was loaded before a fork, which its engine's threads do not "
                    "survive. Start processes with 'spawn', or load models only in the children."
                )
            self._calls += 1
        try:
            yield self.engine.run
        finally:
            with self._idle:
                self._calls -= 1
                self._idle.notify_all()

    def run(self, rows: Sequence[Row], reduce: Reduce | None = None) -> list[Array]:
        with self.in_use() as run:
            return run(rows, reduce)

    def close(self) -> None:
        with self._idle:
            self._closed = True
            self._idle.wait_for(lambda: not self._calls)
            if not self._forked:
                self.engine.close()

    def enter_child(self) -> None:
        self._calls, self._idle = 0, threading.Condition()  # other threads were left behind
        if self.engine.survives_fork:
            return
        import ctypes

        self._forked = True
        # Freeing the engine would wait for ever for its threads, so it is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.engine))


_alive: "weakref.WeakSet[SharedEngine]" = weakref.WeakSet()


def _after_fork() -> None:
    for shared in _alive:
        shared.enter_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
