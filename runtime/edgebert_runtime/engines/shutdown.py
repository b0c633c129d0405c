"""Keep daemon threads out of the engines while the interpreter shuts down.

Python ends such a thread where it next asks for the GIL. Inside an engine's C++, that aborts the
process. So the exit waits for the threads that are in an engine, and no other may enter one.
"""

import atexit
import os
import time
from threading import Event, get_ident

POLL_SECONDS = 0.001

_in_an_engine: set[int] = set()
_exiting_thread: int | None = None


def is_exiting() -> bool:
    return _exiting_thread is not None


class _ExitGuard:
    def __enter__(self) -> None:
        _in_an_engine.add(get_ident())  # before the check, so the exit cannot miss it
        if _exiting_thread is not None and _exiting_thread != get_ident():
            self.__exit__()
            Event().wait()  # Python is about to stop this thread anyway

    def __exit__(self, *exception: object) -> None:
        _in_an_engine.discard(get_ident())


delaying_exit = _ExitGuard()


def is_delaying_exit() -> bool:
    """Whether this thread is inside that guard, which must not be entered twice."""
    return get_ident() in _in_an_engine


class _LastExitHandler:
    """Acts when `atexit` drops it, after all the app's handlers, which may need their threads."""

    called = False  # `multiprocessing` drops the handlers of a forked child without calling them

    def __call__(self) -> None:
        self.called = True

    def __del__(self) -> None:
        global _exiting_thread
        if self.called:
            _exiting_thread = get_ident()
            _in_an_engine.discard(_exiting_thread)
            while _in_an_engine:
                time.sleep(POLL_SECONDS)


atexit.register(_LastExitHandler())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_an_engine.clear)
