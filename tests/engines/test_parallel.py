"""On ONNX Runtime, many texts run as one batch on each core, with the answers they get alone."""

import shutil
import threading
from functools import partial

import numpy as np
import pytest

import edgebert
from edgebert_converters.verify.built_in import sample_texts
from edgebert_runtime.engines.onnx.engine import OnnxRuntimeEngine
from edgebert_runtime.engines.parallel import alongside, for_each

TEXTS = list(sample_texts())
load = partial(edgebert.load, engine="onnxruntime")


@pytest.fixture
def one_core_runs(monkeypatch):
    runs, run = [], OnnxRuntimeEngine._run_on_one_core

    def counted(engine, ids, type_ids):
        runs.append(len(ids))
        return run(engine, ids, type_ids)

    monkeypatch.setattr(OnnxRuntimeEngine, "_run_on_one_core", counted)
    return runs


def logits(predictions):
    return np.array([prediction.logits for prediction in predictions])


def test_a_large_batch_gives_each_texts_own_answer(tiny_file, one_core_runs):
    classify = load(tiny_file(), threads=3)
    together = logits(classify.batch(TEXTS))
    assert sum(one_core_runs) == len(TEXTS)
    np.testing.assert_allclose(together, logits(map(classify, TEXTS)), atol=1e-5)


@pytest.mark.parametrize(("threads", "count"), [(2, 20), (1, len(TEXTS))])
def test_no_second_session_opens_where_it_would_not_pay(tiny_file, one_core_runs, threads, count):
    assert len(load(tiny_file(), threads=threads).batch(TEXTS[:count])) == count
    assert not one_core_runs


@pytest.mark.parametrize("fate", ["deleted", "replaced", "emptied"])
def test_a_file_that_changed_after_loading_is_not_read_again(
    tiny_file, tmp_path, one_core_runs, fate
):
    path = shutil.copyfile(tiny_file(), tmp_path / "model.ebert")
    classify = load(path, threads=2)
    if fate == "deleted":
        path.unlink()
    else:
        path.write_bytes(b"" if fate == "emptied" else bytes(path.stat().st_size))
    expected = load(tiny_file(), threads=1).batch(TEXTS)
    np.testing.assert_allclose(logits(classify.batch(TEXTS)), logits(expected), atol=1e-5)
    assert not one_core_runs


def test_work_is_really_shared_between_threads():
    meeting, met = threading.Barrier(3, timeout=60), []
    for_each(lambda item: met.append(meeting.wait()), range(3), threads=3)
    assert sorted(met) == [0, 1, 2]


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
