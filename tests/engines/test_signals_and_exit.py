"""Signals, and the end of the process, in the middle of an engine's work."""

import gc
import signal
import weakref
from pathlib import Path

import pytest

import edgebert
from edgebert_runtime.engines.registry import ENGINES
from processes import python

pytestmark = pytest.mark.slow

MODEL = Path(__file__).parents[1] / "fixtures" / "format2-classifier.ebert"
every_engine = pytest.mark.parametrize("engine", ENGINES)

DAEMONS = """
import sys, threading, time, edgebert
def load():
    return edgebert.load(sys.argv[1], engine=sys.argv[2])
def keep_doing(work):
    while True:
        work()
        busy.release()
shared, busy = load(), threading.Semaphore(0)
jobs = [lambda: shared("Loved it. " * 9), lambda: shared.batch(["a b c", "a"] * 99), load]
for job in jobs:
    threading.Thread(target=keep_doing, args=[job], daemon=True).start()
for _ in range(30):
    busy.acquire()
class Slow:
    def __del__(self, sleep=time.sleep, close=shared.close):
        sleep(0.1)  # every thread gets its turn while the interpreter is shutting down
        close()
sys.slow = Slow()
"""


@every_engine
def test_the_main_thread_may_end_while_daemon_threads_call_and_load(engine):
    assert python(DAEMONS, MODEL, engine).stderr == ""


DROPPED = """
import os, sys, threading, time, edgebert
freeing = threading.Event()
class Destructor:
    def __del__(self):
        freeing.set()
        time.sleep(0.3)  # gives up the GIL, as OpenVINO's do
        os.write(1, b"freed")
def drop():
    model = edgebert.load(sys.argv[1])
    model._engine._choice.engine.part = Destructor()
threading.Thread(target=drop, daemon=True).start()
freeing.wait()
"""


def test_the_exit_waits_for_a_daemon_thread_that_drops_a_model_unclosed():
    assert python(DROPPED, MODEL).stdout == "freed"


DRAINING = """
import atexit, queue, sys, threading
texts = queue.Queue()
atexit.register(lambda: (texts.put("Loved it."), texts.join()))
import edgebert
classify = edgebert.load(sys.argv[1])
def serve():
    print(classify(texts.get()).label)
    texts.task_done()
threading.Thread(target=serve, daemon=True).start()
"""


def test_an_apps_exit_handler_can_still_wait_for_its_daemon_thread():
    assert python(DRAINING, MODEL).stdout.strip() == edgebert.load(MODEL)("Loved it.").label


@every_engine
def test_close_in_a_signal_handler_returns_and_the_call_then_frees_the_engine(engine, monkeypatch):
    classify, texts = edgebert.load(MODEL, engine=engine), ["a", "a a"]
    held = weakref.ref(classify._engine._choice.engine)
    expected, run = classify.batch(texts), type(held()).run

    def interrupted(*batch):
        signal.raise_signal(signal.SIGTERM)
        return run(*batch)

    monkeypatch.setattr(type(held()), "run", interrupted)
    before = signal.signal(signal.SIGTERM, lambda *_: classify.close())
    try:
        assert classify.batch(texts) == expected
    finally:
        signal.signal(signal.SIGTERM, before)
    gc.collect()
    assert held() is None
    with pytest.raises(edgebert.InputError, match="closed"):
        classify("a")


# Python hears signals as a function starts and as a call into C returns, so each of those is tried.
INTERRUPTED = """
import itertools, sys, threading, edgebert
classify = edgebert.load(sys.argv[1])
expected, kept = classify("Loved it."), []
for moment in itertools.count():
    events = itertools.count()
    def interrupt(frame, event, argument):
        if event in ("call", "c_return") and next(events) == moment:
            raise KeyboardInterrupt
    try:
        sys.setprofile(interrupt)
        classify("Loved it.")
        sys.setprofile(None)
        break
    except KeyboardInterrupt as error:
        kept.append(error)  # as a shell does
assert classify("Loved it.") == expected
closing = threading.Thread(target=classify.close, daemon=True)
closing.start()
closing.join(20)
print(len(kept) > 30, closing.is_alive())
"""


def test_close_returns_wherever_ctrl_c_has_stopped_a_call():
    assert python(INTERRUPTED, MODEL).stdout.split() == ["True", "False"]


TWO_MODELS = """
import signal, sys, edgebert
for model in [edgebert.load(sys.argv[1], engine="openvino") for _ in range(2)]:
    model.close()
signal.signal(signal.SIGTERM, lambda *_: print("heard"))
signal.raise_signal(signal.SIGTERM)
"""


def test_a_signal_is_handled_after_two_openvino_models_are_closed_in_order():
    assert python(TWO_MODELS, MODEL).stdout.strip() == "heard"


# Libraries that are interrupted as they load do both of these.
CTRL_C = """
import signal, sys
from edgebert.cli import main
model, engine, reaction = sys.argv[1:]
class Library:
    def find_spec(self, name, *_):
        if name == engine:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if reaction == "fails":
                    raise ImportError("initialization failed") from None
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Library())
sys.exit(main(["run", model, "Loved it.", "--engine", engine]))
"""


@pytest.mark.parametrize(
    ("engine", "reaction"), [("onnxruntime", "fails"), ("openvino", "swallows it")]
)
def test_ctrl_c_while_an_engine_is_imported_stops_the_command(engine, reaction):
    done = python(CTRL_C, MODEL, engine, reaction, status=130)
    assert (done.stdout, done.stderr) == ("", "Interrupted.\n")
