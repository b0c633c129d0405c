"""Choosing the kernels, checking rows, and sharing work among threads."""

import ctypes
import gc
import os
import shutil
import signal
import threading
import weakref
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import native_cases as cases
import numpy as np
import pytest

import edgebert
from edgebert_runtime.engines import parallel
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.native import engine, host, library, runner
from edgebert_runtime.engines.native.engine import NativeEngine
from edgebert_runtime.engines.native.library import supported_sets
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Layer

CLASSIFIER = Path(__file__).parents[2] / "fixtures" / "format1-classifier.ebert"
TEXTS = [f"Ada {'really ' * (n % 30)}loves Paris." for n in range(300)]
several_sets = pytest.mark.skipif(len(supported_sets()) < 2, reason="needs vector kernels")


@pytest.fixture
def network():
    return cases.random_network(np.random.default_rng(3), "int8")


def as_bytes(outputs):
    return [output.tobytes() for output in outputs]


@several_sets
def test_auto_takes_it_first():
    model = edgebert.load(CLASSIFIER)
    assert (model.engine, model.passed_over) == ("native", ())


def test_auto_prefers_another_engine_to_plain_c(monkeypatch):
    portable = {"portable": supported_sets()["portable"]}
    monkeypatch.setattr(library, "supported_sets", lambda: portable)
    assert edgebert.load(CLASSIFIER).engine != "native"
    assert edgebert.load(CLASSIFIER, engine="native").engine == "native"


def test_without_the_library_the_others_run_and_it_says_why(monkeypatch, request, tmp_path):
    monkeypatch.setattr(library, "PATH", str(tmp_path / "absent.so"))
    library.library.cache_clear()
    request.addfinalizer(library.library.cache_clear)
    passed = edgebert.load(CLASSIFIER).passed_over[0]
    assert passed.engine == "native"
    assert "pip install -v ." in passed.reason


@pytest.mark.parametrize("change", ["interface", "sources", "no version"])
def test_a_library_of_another_version_is_refused(change, monkeypatch, request, tmp_path):
    if change == "interface":
        monkeypatch.setattr(library, "VERSION", library.VERSION + 1)
    elif change == "sources":
        sources = shutil.copytree(library.SOURCES, tmp_path / "c")
        (sources / "job.c").write_text("// edited since the build")
        monkeypatch.setattr(library, "SOURCES", sources)
    else:
        monkeypatch.setattr(library, "_PREFIX", "older_")
    library.library.cache_clear()
    request.addfinalizer(library.library.cache_clear)
    with pytest.raises(edgebert.DeviceError, match=r"another version .* pip install"):
        edgebert.load(CLASSIFIER, engine="native")


def test_windows_is_asked_for_i8mm_and_not_for_sves(monkeypatch):
    """A Snapdragon X has features 43 and 66 of winnt.h, and no SVE."""
    kernel32 = SimpleNamespace(IsProcessorFeaturePresent=lambda feature: feature in (43, 66))
    monkeypatch.setattr(library, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "WinDLL", lambda name: kernel32, raising=False)
    assert all(library._has_arm_feature(*ways) for ways in library._ARM_FEATURES.values())


@pytest.mark.parametrize(
    ("system", "place"),
    [
        ({"platform": "ios"}, "package/kernels.fwork"),
        ({"platform": "android", "getandroidapilevel": int}, "libedgebert-kernels.so"),
        ({"platform": "linux", "getandroidapilevel": int}, "package/libedgebert-kernels.so"),
    ],
)
def test_the_library_is_found_where_a_phones_packager_puts_it(system, place, monkeypatch):
    def only_there(path):
        if Path(path) != Path(place):
            raise OSError("not found")
        return path

    monkeypatch.setattr(library, "sys", SimpleNamespace(**system))
    monkeypatch.setattr(library, "PATH", "package/kernels.lib.so")
    monkeypatch.setattr(ctypes, "CDLL", only_there)
    assert Path(library._open()) == Path(place)


def test_the_self_test_runs_once(monkeypatch):
    rows, run = [], runner.Runner.run
    monkeypatch.setattr(runner.Runner, "run", lambda *job: rows.extend(job[1]) or run(*job))
    edgebert.load(CLASSIFIER, engine="native")
    assert len(rows) == len(ModelFile.read(CLASSIFIER).manifest["known_answers"]) > 0


@pytest.mark.parametrize("function", ["take", "read", "hold"])
def test_an_error_of_the_host_stops_loading_wherever_it_comes(function, network, monkeypatch):
    file, calls, works = cases.file_of(network), [], getattr(host._Host, function)

    def failing(*arguments):
        calls.append(function)
        if len(calls) == fatal:
            raise MemoryError
        return works(*arguments)

    monkeypatch.setattr(host._Host, function, failing)
    fatal = 0
    NativeEngine(file, 1)
    for fatal in range(1, len(calls) + 1):
        calls.clear()
        with pytest.raises(MemoryError):
            NativeEngine(file, 1)
        assert len(calls) == fatal


def test_ctrl_c_in_the_middle_of_loading_is_heard(network, monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    hold, unsent = host._Host.hold, [signal.SIGINT]

    def interrupted(*arguments):
        if unsent:
            signal.raise_signal(unsent.pop())
        return hold(*arguments)

    monkeypatch.setattr(host._Host, "hold", interrupted)
    with pytest.raises(KeyboardInterrupt):
        NativeEngine(cases.file_of(network), 1)


def test_the_packed_weights_are_freed_without_the_garbage_collector(network, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    native = NativeEngine(cases.file_of(network), 1)
    held = [weakref.ref(memory) for memory in native._runner._memory]
    del native
    assert [memory() for memory in held] == [None] * len(held)


def test_shared_layers_share_their_packed_weights(network, monkeypatch):
    sizes, read = [], host._Host.read
    monkeypatch.setattr(host._Host, "read", lambda *call: sizes.append(call[1:]) or read(*call))
    spec = replace(network.spec, layers=network.spec.layers[:1] * 3)
    file = cases.file_of(replace(network, spec=spec))
    NativeEngine(file, 1)
    offset = file.manifest["tensors"]["block0.mix.weight"][2]
    assert [at for at, _ in sizes].count(offset) == 1


@pytest.mark.parametrize("kernels", supported_sets())
def test_a_set_can_be_forced(kernels, monkeypatch):
    monkeypatch.setenv("EDGEBERT_KERNELS", kernels)
    assert f" {kernels} " in NativeEngine(ModelFile.read(CLASSIFIER), 1).hardware.name


def test_a_set_that_the_processor_lacks_is_refused(monkeypatch):
    absent = next(name for name in library.SETS if name not in supported_sets())
    monkeypatch.setenv("EDGEBERT_KERNELS", absent)
    with pytest.raises(edgebert.DeviceError, match=r"this processor runs .*portable"):
        edgebert.load(CLASSIFIER, engine="native")


@pytest.mark.parametrize("faults", range(1, len(supported_sets())))
def test_a_set_that_fails_the_self_test_is_passed_over(faults, monkeypatch):
    faulty, run = list(supported_sets().values())[:faults], runner.Runner.run

    def answer(self, rows, threads):
        return [-x if self.kernels in faulty else x for x in run(self, rows, threads)]

    monkeypatch.setattr(runner.Runner, "run", answer)
    if (following := list(supported_sets())[faults]) == "portable":  # slower than any other engine
        assert "known answers" in edgebert.load(CLASSIFIER).passed_over[0].reason
    else:
        assert f" {following} " in NativeEngine(ModelFile.read(CLASSIFIER), 1).hardware.name


@pytest.mark.parametrize("kernels", sorted({"avx2", "avx512", "neon"} & set(supported_sets())))
def test_weights_that_would_saturate_16_bits_are_refused(kernels, network, monkeypatch):
    network.weights["block0.mix.weight"][:] = 65
    monkeypatch.setenv("EDGEBERT_KERNELS", kernels)
    with pytest.raises(edgebert.DeviceError, match=r"overflow in block0\.mix"):
        NativeEngine(cases.file_of(network), 1)


@pytest.mark.parametrize(
    "row",
    [
        Row([], []),
        Row([0, 1], [0]),
        Row([1 << 20], [0]),
        Row([-1], [0]),
        Row([0], [2]),
        Row([0], [-1]),
        Row([0] * 5000, [0] * 5000),
    ],
)
def test_a_row_that_points_outside_a_table_never_reaches_the_kernels(row):
    with pytest.raises((edgebert.DeviceError, OverflowError)):
        NativeEngine(ModelFile.read(CLASSIFIER), 1).run([Row([0], [0]), row])


@pytest.mark.parametrize("threads", [1, 2, 3, 40])
def test_a_long_list_gives_each_row_its_own_bits(network, threads):
    file, rows = cases.file_of(network), cases.random_rows(np.random.default_rng(0), 90)
    alone = NativeEngine(file, 1)
    expected = [alone.run([row])[0].tobytes() for row in rows]
    assert as_bytes(NativeEngine(file, threads).run(rows)) == expected
    assert NativeEngine(file, threads).run([]) == []


def test_workspaces_are_reused_and_grow(network, monkeypatch):
    monkeypatch.undo()
    rows = sorted(cases.random_rows(np.random.default_rng(0), 8), key=lambda row: len(row.ids))
    shared = cases.native(network, "portable")
    for row in [*rows, *rows]:
        fresh = cases.native(network, "portable")
        assert as_bytes(shared.run([row], 1)) == as_bytes(fresh.run([row], 1))
    assert len(shared._spare_workspaces) == 1


def test_no_call_waits_for_a_helper_that_never_comes(network, monkeypatch):
    offers, rows = [], cases.random_rows(np.random.default_rng(0), 3)
    monkeypatch.setattr(runner, "invite", lambda work, count: offers.append(work))
    native = cases.native(network, "portable")
    outputs = native.run(rows, 4)
    expected = as_bytes(native.run(rows, 1))
    assert as_bytes(outputs) == expected
    outputs[0][:] = 0
    offers[0](1)  # too late, it finds nothing to do
    assert not outputs[0].any()


def test_a_helper_can_do_all_the_work(network, monkeypatch):
    rows, native = cases.random_rows(np.random.default_rng(0), 3), cases.native(network, "portable")
    expected = as_bytes(native.run(rows, 1))
    monkeypatch.setattr(runner, "invite", lambda work, count: work(count))
    assert as_bytes(native.run(rows, 4)) == expected


def test_a_thread_sleeps_while_another_is_paused_in_its_chunk(network, monkeypatch):
    """The second thread's share is marked as taken, and handed back after the first nap."""
    claims, naps, functions = [], [], library.library()
    start = functions.start

    def with_a_claim(job, *memory):
        start(job, *memory)
        # The job ends in 32 counters of 128 bytes each, and then its indices.
        claims.append(ctypes.c_uint64.from_address(job + functions.job_bytes(0, 0) - 31 * 128))
        claims[0].value = 2

    def nap(seconds):
        naps.append(seconds)
        claims[0].value = 0

    rows, native = [Row([3, 4], [0, 0])], cases.native(network, "portable")
    expected = as_bytes(native.run(rows, 1))
    monkeypatch.setattr(functions, "start", with_a_claim)
    monkeypatch.setattr(runner, "invite", lambda work, count: None)
    monkeypatch.setattr(runner, "sleep", nap)
    assert as_bytes(native.run(rows, 2)) == expected
    assert len(naps) == 1


def test_helpers_end_when_there_is_no_work():
    ran = []
    parallel.invite(lambda number: ran.append((number, threading.current_thread())), 2)
    for thread in list(parallel._threads):
        thread.join(60)
    assert not parallel._threads
    assert sorted(number for number, _ in ran) == [1, 2]
    assert threading.current_thread() not in [thread for _, thread in ran]


def test_one_text_is_offered_to_other_cores_only_where_that_pays(network, monkeypatch):
    offers = []
    monkeypatch.setattr(runner, "invite", lambda work, count: offers.append(count))
    monkeypatch.setattr(engine, "_WIDTH_PER_THREAD", network.width)
    native = NativeEngine(cases.file_of(network), 8)
    native.run([Row([3] * 10, [0] * 10)])
    assert not offers
    native.run([Row([3] * 130, [0] * 130)])
    assert offers == [1]


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_long_batch(threads, monkeypatch, request):
    # A shell's background job starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    model = edgebert.load(CLASSIFIER, engine="native", threads=threads)
    expected, jobs, run = model(TEXTS[0]), [], runner.Runner.run

    def interrupted(self, rows, threads):
        jobs.append(len(rows))
        if threading.current_thread() is threading.main_thread() and 0 not in jobs:
            jobs.append(0)
            signal.raise_signal(signal.SIGINT)
        return run(self, rows, threads)

    monkeypatch.setattr(runner.Runner, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.batch(TEXTS * 20)
    assert sum(jobs) < 10 * len(TEXTS)
    assert model(TEXTS[0]) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_starts_helpers_of_its_own(network, monkeypatch):
    monkeypatch.undo()
    rows, native = cases.random_rows(np.random.default_rng(0), 4), cases.native(network, "portable")
    expected = as_bytes(native.run(rows, 2))
    child, same = os.fork(), False
    try:  # both at once, which would go wrong if they shared a workspace
        same = all(as_bytes(native.run(rows, 2)) == expected for _ in range(20))
    finally:
        if not child:
            helped = all(thread.is_alive() for thread in parallel._threads)
            os._exit(0 if same and helped else 1)
    assert (same, os.waitpid(child, 0)[1]) == (True, 0)


def test_a_long_text_needs_memory_in_proportion_to_its_length(monkeypatch):
    random, tokens = np.random.default_rng(0), 2048
    table = {"embeddings.words.weight": cases.normal(random, cases.WORDS, 48)}
    network = cases.bare_network(table, positions=tokens)
    local = Layer("b", 1, 16, window=64, rope_theta=1e4)
    row = Row(random.integers(cases.WORDS, size=tokens).tolist(), [0] * tokens)
    sizes, workspace = [], runner.Runner._workspace

    def noted(self, size):
        sizes.append(size)
        return workspace(self, size)

    monkeypatch.setattr(runner.Runner, "_workspace", noted)
    for layer in (local, replace(local, window=0)):

        def steps(operations, layer=layer):
            return operations.attention(operations.embed(), layer, False)

        (found,) = cases.native(network, next(iter(supported_sets())), steps).run([row], 1)
        np.testing.assert_allclose(found, cases.with_numpy(network, [row], steps)[0], atol=1e-4)
    assert max(sizes) < 2000 * tokens  # one head's scores alone would take 8,192 bytes a token
