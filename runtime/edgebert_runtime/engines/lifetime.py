"""One engine shared by an app's threads: closing waits for them, and a fork cannot hang.

Nothing here waits for a lock, since a signal handler may interrupt the thread that holds it.
"""

import os
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager

from edgebert_runtime.engines.base import Engine, Reduce, Row, Run
from edgebert_runtime.engines.shutdown import POLL_SECONDS, is_exiting
from edgebert_runtime.errors import DeviceError, InputError
from edgebert_runtime.format.spec import Array


class SharedEngine:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._closed = self._forked = self._last_call_frees = False
        self._calls: dict[_Call, int] = {}  # with the thread of each
        self._freed = threading.Lock()  # taken once, by the thread that frees the engine
        _alive.add(self)

    def in_use(self) -> AbstractContextManager[Run]:
        """Keeps the engine open for one whole call, however many batches that runs."""
        return _Call(self)

    def run(self, rows: Sequence[Row], reduce: Reduce | None = None) -> list[Array]:
        with self.in_use() as run:
            return run(rows, reduce)

    def close(self) -> None:
        self._closed = True
        if threading.get_ident() in self._calls.copy().values():
            self._last_call_frees = True  # a signal handler cannot wait for the call beneath it
            return
        while self._calls and not is_exiting():
            time.sleep(POLL_SECONDS)
        self._free_if_idle()

    def _free_if_idle(self) -> None:
        if not self._calls and not self._forked and self._freed.acquire(blocking=False):
            self.engine.close()

    def enter_child(self) -> None:
        self._calls.clear()  # other threads were left behind
        if self.engine.survives_fork:
            return
        import ctypes

        self._forked = True
        # Freeing the engine would wait for ever for its threads, so it is never freed.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.engine))


class _Call:
    __slots__ = ("_shared",)

    def __init__(self, shared: SharedEngine) -> None:
        self._shared = shared

    def __enter__(self) -> Run:
        shared = self._shared
        shared._calls[self] = threading.get_ident()  # before the check, so `close` cannot miss it
        if not (shared._closed or shared._forked):
            return shared.engine.run
        self.__exit__()
        if shared._closed:
            raise InputError("This model is closed. Load it again to use it.")
        raise DeviceError(
            "This model was loaded before a fork, which its engine's threads do not "
            "survive. Start processes with 'spawn', or load models only in the children."
        )

    def __exit__(self, *exception: object) -> None:
        shared = self._shared
        shared._calls.pop(self, None)
        if shared._last_call_frees:
            shared._free_if_idle()


_alive: "weakref.WeakSet[SharedEngine]" = weakref.WeakSet()


def _after_fork() -> None:
    for shared in _alive:
        shared.enter_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
