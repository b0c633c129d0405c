"""Threads, processes, closing, and leaving the app's process alone."""

import gc
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import edgebert
from edgebert import InputError, ModelFileError
from edgebert_converters.built_in import sample_texts
from edgebert_runtime.engines.openvino_engine import import_openvino, read_model, shared_core
from edgebert_runtime.engines.selection import ENGINES
from edgebert_runtime.format.modelfile import ModelFile
from processes import python
from resources import unavailable

pytestmark = pytest.mark.slow

every_engine = pytest.mark.parametrize("engine", ENGINES)


@every_engine
def test_threads_can_share_a_model(tiny_file, engine):
    tag, texts = edgebert.load(tiny_file("bert", "tagging"), engine=engine), sample_texts()[:100]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(tag, texts)) == [tag(text) for text in texts]


@every_engine
def test_the_gil_is_free_while_a_model_computes(tiny_file, engine):
    classify = edgebert.load(tiny_file(), engine=engine, threads=1)
    classify("a")
    go, other_thread_ran = threading.Event(), threading.Event()
    threading.Thread(target=lambda: go.wait() and other_thread_ran.set()).start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # only a call that lets go of the GIL lets the other thread in
    try:
        go.set()
        assert any(classify("a " * 40) and other_thread_ran.is_set() for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)


def test_close_waits_for_a_whole_call(tiny_file, monkeypatch):
    classify = edgebert.load(tiny_file())
    engine = classify._engine._choice.engine
    entered, proceed, run = threading.Event(), threading.Event(), engine.run

    def held(*batch):
        entered.set()
        proceed.wait()
        return run(*batch)

    monkeypatch.setattr(engine, "run", held)
    with ThreadPoolExecutor(2) as pool:
        call = pool.submit(classify.batch, ["a", "a a", "a a a"])
        entered.wait()
        closing = pool.submit(classify.close)
        try:
            with pytest.raises(TimeoutError):
                closing.result(timeout=0.2)
        finally:
            proceed.set()
        assert len(call.result()) == 3


@every_engine
def test_close_frees_the_engine_and_later_use_raises(tiny_file, engine):
    with edgebert.load(tiny_file("bert", "tagging"), engine=engine) as tag:
        held = weakref.ref(tag._engine._choice.engine)
        paused = tag.stream("Ada loves Paris. " * 200)
        next(paused)
    gc.collect()
    assert held() is None
    assert (tag.device, tag.engine) == ("cpu", engine)
    for use in (lambda: tag("a"), tag.warmup, lambda: list(paused)):
        with pytest.raises(InputError, match="closed"):
            use()
    tag.close()


@every_engine
def test_the_file_may_be_overwritten_or_deleted_while_loaded(tiny_file, tmp_path, engine):
    path = shutil.copyfile(tiny_file(), tmp_path / "model.ebert")
    expected = edgebert.load(tiny_file(), engine=engine)("Loved it.")
    classify = edgebert.load(path, engine=engine)
    path.write_bytes(b"")
    assert classify("Loved it.") == expected
    path.unlink()
    assert classify("Loved it.") == expected


def test_a_model_can_be_sent_to_another_process(tiny_file, tmp_path):
    path = shutil.copyfile(tiny_file(), tmp_path / "model.ebert")
    classify = edgebert.load(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(classify, "Loved it.").result() == classify("Loved it.")
    shutil.copyfile(tiny_file("distilbert", "multi_label"), path)
    with pytest.raises(ModelFileError, match="was replaced"):
        pickle.loads(pickle.dumps(classify))
    with pytest.raises(InputError, match="from a path"):
        pickle.dumps(edgebert.load(path.read_bytes()))


POOL = """
import multiprocessing, os, sys, edgebert
classify = edgebert.load(sys.argv[1])
os.remove(sys.argv[1])
with multiprocessing.get_context("spawn").Pool(1, id, [classify]) as pool:
    for task, text in [(classify, "Loved it."), (classify.batch, ["Loved it."])]:
        try:
            pool.map(task, [text])
        except edgebert.ModelFileError as error:
            print("cannot be opened" in str(error))
"""


def test_a_pool_sends_back_the_error_of_a_deleted_file(tiny_file, tmp_path):
    path = shutil.copyfile(tiny_file(), tmp_path / "model.ebert")
    assert python(POOL, path).stdout.split() == ["True", "True"]


FORK = """
import os, signal, sys, edgebert
surviving = [("native", 2), ("onnxruntime", 1), ("numpy", None)]
for engine, threads in [*surviving, ("onnxruntime", 2), ("openvino", 2)]:
    model = edgebert.load(sys.argv[1], engine=engine, threads=threads)
    expected = model("Loved it.")
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            print(model("Loved it.") == expected, flush=True)
        except edgebert.DeviceError as error:
            print("spawn" in str(error) and "refused", flush=True)
        model.close()
        assert edgebert.load(sys.argv[1], engine=engine, threads=threads)("Loved it.") == expected
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    assert model("Loved it.") == expected
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_a_fork_a_model_works_or_raises_but_never_hangs(tiny_file):
    assert python(FORK, tiny_file()).stdout.split() == ["True"] * 3 + ["refused"] * 2


def test_a_kill_during_a_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "model.ebert"
    path.write_text("earlier")
    code = """
import os, pathlib, sys
from edgebert_runtime.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(0)
"""
    python(code, path)
    assert path.read_text() == "earlier"


LIGHT = """
import sys, edgebert
assert "numpy" not in sys.modules
edgebert.Classifier, edgebert.convert
assert not {"onnxruntime", "openvino"} & set(sys.modules)
edgebert.load(sys.argv[1])("Loved it.")
heavy = {"torch", "transformers", "tokenizers", "onnx", "openvino", "openpyxl", "huggingface_hub"}
heavy.add("edgebert_runtime.text.identifier_patterns")
print(sorted(heavy & set(sys.modules)))
"""


@pytest.mark.parametrize("head", ["single_label", "tagging"])
def test_only_what_is_used_is_imported(tiny_file, head):
    assert python(LIGHT, tiny_file("bert", head)).stdout == "[]\n"


def test_worker_threads_stop_spinning_when_a_call_returns(tiny_file):
    """The idle CPU time itself is measured in the benchmarks."""
    classify = edgebert.load(tiny_file(), engine="onnxruntime", threads=2)
    options = classify._engine._choice.engine._session.get_session_options()
    assert options.get_session_config_entry("session.force_spinning_stop") == "1"


@every_engine
def test_threads_are_capped_at_the_machines_processors(tiny_file, engine):
    classify = edgebert.load(tiny_file(), engine=engine, threads=100_000)
    assert classify._engine._settings.threads == os.cpu_count()
    assert classify("a") == edgebert.load(tiny_file(), engine=engine, threads=os.cpu_count())("a")


def test_openvino_does_not_lean_on_our_copy_of_the_weights(tiny_file):
    """Python would free that copy in any order, even before OpenVINO's destructors run."""
    file = ModelFile.read(tiny_file("bert", "single_label", "fp32"))
    core = shared_core()
    request = core.compile_model(read_model(core, file), "CPU").create_infer_request()
    ids = np.ones((1, 4), np.int64)
    before = request.infer([ids] * 3)[0]
    file.weights[:] = 0
    assert np.array_equal(request.infer([ids] * 3)[0], before)


def test_openvino_is_left_as_its_makers_ship_it():
    assert import_openvino().convert_model.__module__.startswith("openvino.")


OLD_TELEMETRY = """
import sys, edgebert
sys.path.insert(0, sys.argv[2])
try:
    edgebert.load(sys.argv[1], engine="openvino")
except edgebert.DeviceError as error:
    print("openvino" in sys.modules, error)
"""


def test_openvino_is_not_imported_if_its_telemetry_cannot_be_turned_off(tiny_file, tmp_path):
    (older := tmp_path / "openvino_telemetry-2025.2.0.dist-info").mkdir()
    (older / "METADATA").write_text("Name: openvino-telemetry\nVersion: 2025.2.0\n")
    printed = python(OLD_TELEMETRY, tiny_file(), tmp_path).stdout
    assert printed.startswith("False")
    assert 'pip install ".[openvino]"' in printed


def test_every_public_name_exists():
    assert all(getattr(edgebert, name) for name in edgebert.__all__)


QUIET = """
import logging, signal, sys, time
def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return handlers, list(logging.root.handlers), logging.root.level, sys.excepthook
before = state()
import edgebert
for engine in sys.argv[2:]:
    with edgebert.load(sys.argv[1], engine=engine) as model:
        model("Loved it.")
time.sleep(2)  # telemetry is sent from the background
assert state() == before
"""


def traced(code, tmp_path, *arguments):
    """Run with no network and no `CI`, which hides telemetry. Gives what it tried and wrote."""
    tools = [shutil.which(name) for name in ("unshare", "strace")]
    isolated = [tools[0], "--net", "--map-root-user"]
    if not all(tools) or subprocess.run([*isolated, "true"]).returncode:
        unavailable("needs strace and the right to make a network namespace")
    home, log = tmp_path / "home", tmp_path / "calls.log"
    home.mkdir()
    tracer = [tools[1], "--follow-forks", "--seccomp-bpf", "-qq", "-e", "trace=network", "-o", log]
    environment = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
    environment["HOME"] = str(home)
    done = python(code, *arguments, before=[*isolated, *tracer], env=environment)
    attempts = [line for line in log.read_text().splitlines() if "AF_INET" in line]
    return done, attempts, list(home.rglob("*"))


def test_the_library_is_silent_and_offline(tiny_file, tmp_path):
    done, attempts, written = traced(QUIET, tmp_path, tiny_file(), *ENGINES)
    assert (done.stdout, done.stderr, attempts, written) == ("", "", [], [])


def test_that_check_would_see_a_connection(tmp_path):
    code = "import socket; socket.socket().connect_ex(('127.0.0.1', 9))"
    assert traced(code, tmp_path)[1]
