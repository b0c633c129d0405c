"""Call a function in a fresh interpreter, which starts with nothing loaded and may safely die.

`multiprocessing` would import the parent's main module there, and count it in the peak memory.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import TypeVar

from edgebert_runtime.errors import DeviceError, EdgeBertError

Result = TypeVar("Result")

# -P keeps a `numpy.py` in the user's folder from being imported.
_COMMAND = ("-P", "-c", f"from {__name__} import serve; serve()")
_PATIENCE_SECONDS = 900  # an NPU may compile for minutes


def in_fresh_process(
    job: Callable[[], Result],
    variables: Mapping[str, str] | None = None,
    patience: float = _PATIENCE_SECONDS,
) -> Result:
    """The job's result. Its EdgeBertError is raised here, and any other end is a DeviceError."""
    pipe, environment = subprocess.PIPE, {**os.environ, **(variables or {})}
    with subprocess.Popen(
        [sys.executable, *_COMMAND], stdin=pipe, stdout=pipe, stderr=pipe, env=environment
    ) as child:
        try:
            answer, log = child.communicate(pickle.dumps(job), patience)
        except subprocess.TimeoutExpired:
            raise DeviceError(
                f"It gave no answer in {patience:g} seconds. Try shorter texts, or another device."
            ) from None
        finally:
            child.kill()
            child.wait()
    if child.returncode or not answer:
        raise DeviceError(_describe_exit(child.returncode, log))
    outcome: Result = pickle.loads(answer)
    if isinstance(outcome, EdgeBertError):
        raise outcome
    return outcome


def serve() -> None:
    """The child's side. Drivers print, so the answer gets standard output to itself."""
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        job = pickle.load(sys.stdin.buffer)
        try:
            outcome = job()
        except EdgeBertError as error:
            outcome = error
        pickle.dump(outcome, answer)


def _describe_exit(status: int, log: bytes) -> str:
    cause = (signal.strsignal(-status) if status < 0 else None) or f"exit status {status}"
    last_line = log.decode(errors="replace").strip().rpartition("\n")[2][:300]
    details = f"{cause}: {last_line}" if last_line else cause
    return f"Its process died ({details}). Check the driver, and that there is memory to spare."
