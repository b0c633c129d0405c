"""The layer between a task and its engine: choose one, share it, and replace it if it fails."""

import ctypes
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from edgebert_runtime.cache import CacheDir, cache_folder
from edgebert_runtime.engines.base import Engine, Row, Run
from edgebert_runtime.engines.parallel import alongside
from edgebert_runtime.engines.registry import ENGINES, Route, Settings, routes_to
from edgebert_runtime.engines.shutdown import (
    POLL_SECONDS,
    delaying_exit,
    is_delaying_exit,
    is_exiting,
)
from edgebert_runtime.errors import DeviceError, InputError, ModelFileError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array

if TYPE_CHECKING:
    from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine

__all__ = ["DEVICES", "ENGINES", "PassedOver", "SharedEngine", "check_threads", "open_engine"]

DEVICES = ("npu", "gpu", "cpu")  # the order of "auto"
_CLOSED = "This model is closed. Load it again to use it."

Result = TypeVar("Result")


@dataclass(frozen=True)
class PassedOver:
    """A device and an engine that were tried and are not used."""

    device: str
    engine: str
    reason: str

    def __str__(self) -> str:
        return f"{self.device}, {self.engine}: {self.reason}"


@dataclass
class _Choice:
    engine: Engine
    route: Route
    # The devices still to try. The file is kept only for them, as it holds the weights.
    later: Sequence[str]
    file: ModelFile | None

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        """An engine's destructors give up the GIL too, on whichever thread drops it last."""
        if not is_finalizing():  # by then only the main thread runs, and globals may be gone
            with nullcontext() if is_delaying_exit() else delaying_exit:
                del self.engine


class SharedEngine(Engine):
    """The first engine that works, for all of an app's threads. If it fails, the next takes over.

    Closing waits for no lock, since a signal handler may interrupt the thread that holds it.
    """

    def __init__(
        self, file: ModelFile, devices: Sequence[str], engine: str, settings: Settings
    ) -> None:
        self._wanted_engine, self._settings = engine, settings
        self.passed_over: tuple[PassedOver, ...] = ()
        self._switching = threading.Lock()
        self._closed = self._forked = False
        self._calls: dict[threading.Lock, int] = {}  # each call's lock, and its thread
        with delaying_exit:
            self._choice: _Choice | None = self._choose(file, devices)
        _alive.add(self)

    def in_use(self) -> AbstractContextManager[Run]:
        """Keeps the engine open for one whole call, however many batches that runs."""
        return _Call(self)

    def run(self, rows: Sequence[Row]) -> list[Array]:
        with self.in_use() as run:
            return run(rows)

    def warmup(self) -> None:
        with self.in_use():
            self._attempt(self._usable(), lambda engine: engine.warmup())

    def close(self) -> None:
        """Wait for running calls, then free the engine. Its name and device can still be read."""
        self._closed = True
        if threading.get_ident() in self._calling_threads():
            # A signal handler cannot wait for the call beneath it, which frees the engine later.
            self._choice = None
            return
        while self._calling_threads() and not is_exiting():
            time.sleep(POLL_SECONDS)
        with delaying_exit:
            choice, self._choice = self._choice, None
            if choice and not self._calling_threads() and not self._forked:
                choice.engine.close()

    def _calling_threads(self) -> list[int]:
        threads = []
        for running, thread in self._calls.copy().items():
            if running.locked():
                threads.append(thread)
            else:
                self._calls.pop(running, None)
        return threads

    def _usable(self) -> _Choice:
        choice = self._choice
        if self._closed or choice is None:
            raise InputError(_CLOSED)
        if self._forked:
            raise DeviceError(
                "This model was loaded before a fork, which its engine's threads do not "
                "survive. Start processes with 'spawn', or load models only in the children."
            )
        return choice

    def _run(self, held: _Choice, rows: Sequence[Row]) -> list[Array]:
        return self._attempt(self._choice or held, lambda engine: engine.run(rows))

    def _attempt(self, choice: _Choice, work: Callable[[Engine], Result]) -> Result:
        with delaying_exit:
            while True:
                try:
                    return work(choice.engine)
                except Exception as error:  # each engine has exceptions of its own
                    choice = self._move_on(choice, error)

    def _move_on(self, failed: _Choice, error: Exception) -> _Choice:
        with self._switching:
            if self._choice is not failed:  # another thread has moved on already
                return self._choice or self._usable()
            reason = failed.route.explain(error, "failed while running")
            if failed.file is None:
                raise DeviceError(f"{self.name} failed on the {self.device}. {reason}") from error
            self._pass_over(failed.route, reason)
            choice = self._choice = self._choose(failed.file, failed.later)
            failed.engine.close()
            return choice

    def _after_fork(self) -> None:
        self._calls.clear()  # other threads were left behind
        if self._choice and not self._choice.engine.survives_fork:
            self._forked = True
            # Freeing the engine would wait for ever for its threads, so it is never freed.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._choice.engine))

    def _choose(self, file: ModelFile, devices: Sequence[str]) -> _Choice:
        cause = None
        for place, device in enumerate(devices, start=1):
            for route in self._routes(device):
                try:
                    engine = route.open(file, self._settings)
                except ModelFileError:
                    raise  # no other engine would fare better
                except Exception as error:  # each engine has exceptions of its own
                    self._pass_over(route, route.explain(error, "cannot load this model"))
                    cause = error
                else:
                    later = devices[place:]
                    if later and route.backend:  # share the weights that it has read in
                        file = cast("AcceleratedEngine", engine).file
                    # A later device may be needed long after the file on disk has changed.
                    kept = file.in_memory() if later else None
                    self.name, self.device = engine.name, engine.device
                    return _Choice(engine, route, later, kept)
        reasons = "".join(f"\n  {entry}" for entry in self.passed_over)
        raise DeviceError(
            f"The model cannot run on the {' or '.join(devices)}.{reasons}"
        ) from cause

    def _routes(self, device: str) -> list[Route]:
        wanted = self._wanted_engine
        routes = [route for route in routes_to(device) if wanted in ("auto", route.engine)]
        if not routes:
            self._pass_over(Route(device, wanted), f"{wanted} runs only on the CPU.")
        return routes

    def _pass_over(self, route: Route, reason: str) -> None:
        entry = PassedOver(route.device, route.engine, reason)
        if entry not in self.passed_over:
            self.passed_over += (entry,)


class _Call:
    """It holds a lock of its own while it runs."""

    __slots__ = ("_running", "_shared")

    def __init__(self, shared: SharedEngine) -> None:
        self._shared, self._running = shared, threading.Lock()

    def __enter__(self) -> Run:
        shared = self._shared
        shared._calling_threads()  # forgets the calls that have ended
        self._running.acquire()
        try:
            # Before the check, so that `close` cannot miss it.
            shared._calls[self._running] = threading.get_ident()
            return partial(shared._run, shared._usable())
        except BaseException:
            self._running.release()
            raise

    @property
    def __exit__(self) -> Callable[..., None]:
        """The lock's own. Ctrl-C could stop a Python function before its first line."""
        return self._running.__exit__


def _after_fork() -> None:
    for shared in _alive:
        shared._after_fork()


_alive: "weakref.WeakSet[SharedEngine]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def open_engine(
    file: ModelFile,
    device: str | Sequence[str],
    engine: str,
    threads: int | None,
    cache_dir: CacheDir = None,
) -> SharedEngine:
    if engine not in ("auto", *ENGINES):
        raise InputError(f"engine must be auto or one of {', '.join(ENGINES)}, not {engine!r}.")
    settings = Settings(check_threads(threads), cache_folder(cache_dir))
    start = partial(SharedEngine, file, _devices(device), engine, settings)
    # An engine that reads the weights piece by piece cannot check them, so another thread does.
    return alongside(file.on_disk.check_weights, start) if file.on_disk else start()


def check_threads(threads: int | None) -> int | None:
    """The count, capped at the machine's processors. More would only wait for each other."""
    if threads is None:
        return None
    if type(threads) is not int or threads < 1:
        raise InputError("threads must be a whole number from 1 up, or None for all cores.")
    return min(threads, os.cpu_count() or 1)


def _devices(device: str | Sequence[str]) -> Sequence[str]:
    if device == "auto":
        return DEVICES
    devices = list(device) if isinstance(device, list | tuple) else [str(device)]
    if not devices or any(name not in DEVICES for name in devices):
        raise InputError(f"device must be auto, one of {', '.join(DEVICES)}, or a list of those.")
    return list(dict.fromkeys(devices))
