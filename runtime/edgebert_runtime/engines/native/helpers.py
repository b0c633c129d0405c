"""Threads that join in on one job. All models share them, and they end when there is no work."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

_IDLE_SECONDS = 1

_offers: "SimpleQueue[tuple[Callable[[int], None], int]]" = SimpleQueue()
_threads: set[threading.Thread] = set()


def invite(work: Callable[[int], None], count: int) -> None:
    """Have `work` called with 1 to `count`, each on a thread. Any may come late, or never."""
    while len(_threads) < count:
        thread = threading.Thread(target=_help, name="edgebert", daemon=True)
        try:
            _threads.add(thread)
            thread.start()
        except BaseException as error:
            _threads.discard(thread)
            if not isinstance(error, RuntimeError):
                raise
            break  # the system has no more threads to give
    for number in range(1, min(count, len(_threads)) + 1):
        _offers.put((work, number))


def _help() -> None:
    try:
        with suppress(Empty):
            while True:
                work, number = _offers.get(timeout=_IDLE_SECONDS)
                work(number)
                del work  # it holds the model
    finally:
        _threads.discard(threading.current_thread())


def _forget_threads() -> None:
    global _offers
    _offers = SimpleQueue()
    _threads.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
