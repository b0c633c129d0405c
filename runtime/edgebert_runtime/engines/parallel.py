"""The one pool of helper threads. All models share them, and they end when there is no work.

A `concurrent.futures` pool would refuse work once the app's main thread has ended.
"""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from edgebert_runtime.engines.cores import cpu_quota

Item = TypeVar("Item")

_IDLE_SECONDS = 1

_offers: "SimpleQueue[tuple[Callable[[int], object], int]]" = SimpleQueue()
_threads: set[threading.Thread] = set()


def allowed_cores() -> int:
    """How many this process may use, or 0 if all, which leaves the count to an engine."""
    present = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else present
    allowed = min(allowed, cpu_quota() or allowed)
    return allowed if allowed < present else 0


def thread_count(threads: int | None) -> int:
    return threads or allowed_cores() or os.cpu_count() or 1


def invite(work: Callable[[int], object], count: int) -> None:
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


def for_each(work: Callable[[Item], None], items: Iterable[Item], threads: int) -> None:
    """The caller is one of the threads. The first error, or Ctrl-C, stops them all."""
    waiting = list(items)[::-1]
    errors: list[BaseException] = []
    at_work = [threading.Lock() for _ in range(threads)]

    def worker(number: int) -> None:
        with at_work[number]:
            while not errors:
                try:
                    item = waiting.pop()
                except IndexError:
                    return
                try:
                    work(item)
                except BaseException as error:
                    errors.append(error)

    try:
        invite(worker, threads - 1)
        worker(0)
    finally:
        waiting.clear()
        for lock in at_work[1:]:
            with lock:  # a helper that has not come yet will find nothing to do
                pass
    if errors:
        raise errors[0]


def alongside(check: Callable[[], None], work: Callable[[], Item]) -> Item:
    """Do `work` on this thread and `check` on another. A failed check is the error that counts."""
    errors: list[Exception] = []

    def checking() -> None:
        try:
            check()
        except Exception as error:
            errors.append(error)

    helper = threading.Thread(target=checking, name="edgebert")
    try:
        helper.start()
    except RuntimeError:  # the system has no more threads to give
        check()
        return work()
    try:
        return work()
    finally:
        helper.join()
        if errors:
            raise errors[0]
