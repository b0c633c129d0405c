"""Run a written file on a CPU engine in a child process, so that a crash there loses nothing."""

import statistics
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgebert_converters.verify.isolation import Child, CrashError
from edgebert_runtime.engines.base import Engine, Row
from edgebert_runtime.engines.registry import Route
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.errors import VerificationError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array

_ROWS_TIMED = 9
# Starting a child takes longer than verifying a file this small, and it keeps little memory.
_BYTES_TO_REUSE_A_CHILD = 2 << 20
_idle: list[Child] = []


class Ran(NamedTuple):
    outputs: list[Array]
    latency_ms: float


class Missing(NamedTuple):
    """The engine is not installed, or does not start on this machine."""

    reason: str


def run_on(engine: str, path: Path, rows: Sequence[Row]) -> Ran | Missing:
    job = partial(_run, engine, path.resolve(), rows)
    reuse = path.stat().st_size < _BYTES_TO_REUSE_A_CHILD
    for child_for_attempt in (_idle_child if reuse else Child, Child):
        child = child_for_attempt()
        try:
            result = child.call(job)
        except CrashError as error:
            child.close()
            cause = error.cause
            continue
        except BaseException:
            child.close()
            raise
        if reuse:
            _idle.append(child)
        else:
            child.close()
        return result
    raise VerificationError(
        f"Nothing was written: the {engine} engine crashed twice on the converted model ({cause}). "
        "Check that there is memory to spare, or install another version of that engine."
    )


def _idle_child() -> Child:
    try:
        while not (child := _idle.pop()).is_usable:
            pass
    except IndexError:
        return Child()
    return child


def _run(name: str, path: Path, rows: Sequence[Row]) -> Ran | Missing:
    try:
        Route("cpu", name).find()
    except ModuleNotFoundError as error:
        return Missing("it is not installed" if error.name == name else str(error))
    except Exception as error:  # each engine has exceptions of its own
        return Missing(str(error).strip().rstrip("."))
    engine = open_engine(ModelFile.read(path), "cpu", name, None)
    try:
        return Ran(engine.run(rows), latency_ms(engine, rows))
    finally:
        engine.close()  # its destructors can crash too


def latency_ms(engine: Engine, rows: Sequence[Row]) -> float:
    """The median for one row at a time."""
    times = []
    for row in rows[:_ROWS_TIMED]:
        start = time.perf_counter()
        engine.run([row])
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)
