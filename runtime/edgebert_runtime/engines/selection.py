"""Choose the device and the engine that run a model, and move on from those that fail."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from edgebert_runtime.cache import CacheDir, cache_folder
from edgebert_runtime.engines.base import Engine, Reduce, Row
from edgebert_runtime.engines.parallel import alongside
from edgebert_runtime.engines.registry import ENGINES, Route, Settings, routes_to
from edgebert_runtime.engines.shutdown import delaying_exit
from edgebert_runtime.errors import DeviceError, InputError, ModelFileError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array

if TYPE_CHECKING:
    from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine

__all__ = ["DEVICES", "ENGINES", "PassedOver", "Selection", "check_threads", "open_engine"]

DEVICES = ("npu", "gpu", "cpu")  # the order of "auto"
_CLOSED = "This model is closed. Load it again to use it."


@dataclass(frozen=True)
class PassedOver:
    """A device and an engine that were tried and are not used."""

    device: str
    engine: str
    reason: str

    def __str__(self) -> str:
        return f"{self.device}, {self.engine}: {self.reason}"


class _Choice(NamedTuple):
    engine: Engine
    route: Route
    # The devices still to try. The file is kept only for them, as it holds the weights.
    later: Sequence[str]
    file: ModelFile | None


class Selection(Engine):
    """The first engine that works. If it fails later, the next device's takes over."""

    def __init__(
        self, file: ModelFile, devices: Sequence[str], engine: str, settings: Settings
    ) -> None:
        self._wanted_engine, self._settings = engine, settings
        self.passed_over: tuple[PassedOver, ...] = ()
        self._switching = threading.Lock()
        self._choice: _Choice | None = None
        with delaying_exit:
            self._choose(file, devices)

    def run(self, rows: Sequence[Row], reduce: Reduce | None = None) -> list[Array]:
        with delaying_exit:
            while choice := self._choice:
                try:
                    return choice.engine.run(rows, reduce)
                except Exception as error:  # each engine has exceptions of its own
                    self._move_on(choice, error)
        raise InputError(_CLOSED)

    def warmup(self) -> None:
        with delaying_exit:
            while choice := self._choice:
                try:
                    return choice.engine.warmup()
                except Exception as error:
                    self._move_on(choice, error)
        raise InputError(_CLOSED)

    def close(self) -> None:
        """Free the engine. `name`, `device` and `passed_over` can still be read."""
        with delaying_exit:
            choice, self._choice = self._choice, None
            if choice:
                choice.engine.close()
            del choice  # which runs the engine's destructors

    def _move_on(self, failed: _Choice, error: Exception) -> None:
        with self._switching:
            if self._choice is not failed:
                return  # another thread has moved on already
            reason = failed.route.explain(error, "failed while running")
            if failed.file is None:
                raise DeviceError(f"{self.name} failed on the {self.device}. {reason}") from error
            self._pass_over(failed.route, reason)
            self._choose(failed.file, failed.later)
            failed.engine.close()

    def _choose(self, file: ModelFile, devices: Sequence[str]) -> None:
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
                    self._choice = _Choice(engine, route, later, kept)
                    self.name, self.device = engine.name, engine.device
                    self.survives_fork = engine.survives_fork
                    return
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


def open_engine(
    file: ModelFile,
    device: str | Sequence[str],
    engine: str,
    threads: int | None,
    cache_dir: CacheDir = None,
) -> Selection:
    if engine not in ("auto", *ENGINES):
        raise InputError(f"engine must be auto or one of {', '.join(ENGINES)}, not {engine!r}.")
    settings = Settings(check_threads(threads), cache_folder(cache_dir))
    start = partial(Selection, file, _devices(device), engine, settings)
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
