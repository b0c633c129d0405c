"""Sharing work among the helper threads."""

import threading
from functools import partial

import pytest

from edgebert_runtime.engines import parallel
from edgebert_runtime.engines.parallel import alongside, for_each


def test_work_is_really_shared_between_threads():
    meeting, met = threading.Barrier(3, timeout=60), []
    for_each(lambda item: met.append(meeting.wait()), range(3), threads=3)
    assert sorted(met) == [0, 1, 2]


def test_the_caller_waits_for_a_helpers_last_item():
    meeting, done = threading.Barrier(2, timeout=60), []

    def work(item):
        meeting.wait()
        if threading.current_thread() is not threading.main_thread():
            threading.Event().wait(0.1)
        done.append(item)

    for_each(work, range(2), threads=2)
    assert sorted(done) == [0, 1]


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_error_reaches_the_caller_and_stops_the_rest(kind):
    started = []

    def fail(item):
        started.append(item)
        raise kind

    with pytest.raises(kind):
        for_each(fail, range(100), threads=4)
    assert len(started) <= 4


def test_the_caller_does_the_work_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    for thread in list(parallel._threads):
        thread.join()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    done = []
    for_each(done.append, range(5), threads=4)
    assert done == [0, 1, 2, 3, 4]


def test_a_failed_check_is_the_error_that_counts():
    def fail(kind):
        raise kind

    assert alongside(lambda: None, lambda: 3) == 3
    for work in (lambda: 3, partial(fail, KeyError)):
        with pytest.raises(ValueError, match="damaged"):
            alongside(partial(fail, ValueError("damaged")), work)
