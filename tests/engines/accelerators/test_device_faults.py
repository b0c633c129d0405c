"""A device that is missing, fails or answers wrongly is passed over, or raises if asked for."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from faulty_npu import AbsentNpu, Driver

import edgebert
from edgebert.benchmark import survey
from edgebert_runtime.engines import registry
from edgebert_runtime.engines.accelerators import catalog, compile_cache, crash_guard
from edgebert_runtime.engines.accelerators import engine as accelerated
from edgebert_runtime.engines.registry import CPU_ENGINES, ENGINES
from edgebert_runtime.format.modelfile import OnDisk

SHORT, LONG = "A fine film.", "The film was long and the plot was thin. " * 8
REASONS = {
    "refuses": "unsupported operator",
    "raises": "device lost",
    "wrong": "known answers",
    "nan": "known answers|NaN",
    "ignores the mask": "known answers",
}


@pytest.fixture
def driver(monkeypatch):
    driver = Driver()
    monkeypatch.setitem(catalog.BACKENDS, "npu", driver.backends()["npu"])
    return driver


@pytest.fixture
def load(tiny_file, tmp_path):
    def loaded(device="npu", **options):
        return edgebert.load(tiny_file(), device=device, **{"cache_dir": tmp_path, **options})

    return loaded


def test_buckets_double_up_to_the_limit():
    assert accelerated.buckets(512) == [32, 64, 128, 256, 512]
    assert accelerated.buckets(100) == [32, 64, 100]
    assert accelerated.buckets(8) == [8]


def test_buckets_compile_on_first_use_or_in_warmup(driver, load):
    model = load("auto")
    assert (model.device, model.engine, model.passed_over) == ("npu", "openvino", ())
    on_numpy = load("cpu", engine="numpy")
    assert model(SHORT) == on_numpy(SHORT)
    assert driver.compiled == [32]
    expected = [on_numpy(LONG, windows=False), on_numpy(SHORT)]
    assert model.batch([LONG, SHORT], windows=False) == expected
    assert driver.compiled == [32, 48]
    load(cache_dir=False).warmup()
    assert driver.compiled == [32, 48, 32, 48]


@pytest.mark.parametrize("fault", REASONS)
def test_a_fault_at_load(driver, load, fault):
    driver.fault = fault
    with pytest.raises(edgebert.DeviceError, match=REASONS[fault]):
        load("npu")
    model = load(["npu", "cpu"])
    assert (model.device, model.engine) == ("cpu", ENGINES[0])
    (passed,) = model.passed_over
    assert (passed.device, passed.engine) == ("npu", "openvino")
    assert REASONS[fault].split("|")[0] in passed.reason


@pytest.mark.parametrize("fault", REASONS)
def test_a_fault_in_a_later_bucket(driver, load, fault):
    driver.fault, driver.from_length = fault, 48
    named, listed = load("npu"), load(["npu", "cpu"])
    assert listed.device == "npu"
    with pytest.raises(edgebert.DeviceError, match=REASONS[fault]):
        named(LONG)
    assert listed(LONG) == load("cpu")(LONG)
    assert (listed.device, listed.engine) == ("cpu", ENGINES[0])
    assert [passed.device for passed in listed.passed_over] == ["npu"]


@pytest.mark.parametrize("fault", ["raises", "nan"])
def test_threads_all_get_answers_while_the_device_is_lost(driver, load, fault):
    model = load(["npu", "cpu"])
    driver.fault = fault
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model, [SHORT] * 16)) == [load("cpu")(SHORT)] * 16
    model.close()
    assert (model.device, len(model.passed_over)) == ("cpu", 1)


def test_a_device_that_goes_wrong_in_its_sleep_is_caught_at_once(driver, load, monkeypatch):
    named, listed = load("npu"), load(["npu", "cpu"])
    driver.fault, morning = "wrong", time.time() + 8 * 3600
    monkeypatch.setattr(time, "time", lambda: morning)
    assert listed(SHORT) == load("cpu")(SHORT)
    for _ in range(2):
        with pytest.raises(edgebert.DeviceError, match="known answers"):
            named(SHORT)


def test_a_device_that_goes_wrong_in_a_long_job_is_caught(driver, load):
    model = load("npu")
    driver.fault = "wrong"
    with pytest.raises(edgebert.DeviceError, match="known answers"):
        model.batch([f"Film {number}" for number in range(accelerated.RUNS_BETWEEN_CHECKS)])


def test_a_cpu_engine_that_answers_wrongly_gives_way_to_the_next(load, monkeypatch):
    first, second, *_ = ENGINES
    run = CPU_ENGINES[first].run
    monkeypatch.setattr(CPU_ENGINES[first], "run", lambda *given: [-x for x in run(*given)])
    model = load("cpu")
    assert (model.engine, model.passed_over[0].engine) == (second, first)
    with pytest.raises(edgebert.DeviceError, match="known answers"):
        load("cpu", engine=first)


@pytest.mark.parametrize("engine", ENGINES)
def test_auto_that_lands_on_the_cpu_loads_as_the_cpu_does(load, monkeypatch, engine):
    monkeypatch.setitem(catalog.BACKENDS, "npu", (AbsentNpu,))
    monkeypatch.setitem(catalog.BACKENDS, "gpu", ())
    load("cpu")  # converts the file, before anything is watched
    given, start, read = [], CPU_ENGINES[engine].__init__, OnDisk.read
    monkeypatch.setattr(OnDisk, "read", lambda *call: given.append(call[1:3]) or read(*call))
    monkeypatch.setattr(
        CPU_ENGINES[engine],
        "__init__",
        lambda self, file, threads: given.append(file.on_disk) or start(self, file, threads),
    )
    load("cpu", engine=engine)
    for_the_cpu, given[:] = list(given), []
    assert load("auto", engine=engine).device == "cpu"
    assert given == for_the_cpu


def test_the_next_device_takes_over_after_the_file_is_gone(driver, tiny_file, tmp_path):
    path = shutil.copyfile(tiny_file(), tmp_path / "model.ebert")
    model = edgebert.load(path, device=["npu", "cpu"], cache_dir=False)
    path.write_bytes(b"")
    driver.fault = "raises"
    assert model(SHORT) == edgebert.load(tiny_file())(SHORT)


def test_numpy_has_no_accelerators(load):
    with pytest.raises(edgebert.DeviceError, match="only on the CPU"):
        load("gpu", engine="numpy")
    assert load("auto", engine="numpy").device == "cpu"


def entries(cache):
    return list((cache / "compiled").iterdir())


def test_the_cache_is_by_model_and_driver(driver, load, tiny_file, tmp_path):
    load()
    load()
    assert (driver.compiled, driver.restored) == ([32], [32])
    driver.version = "2"
    load()
    edgebert.load(tiny_file("albert"), device="npu", cache_dir=tmp_path)
    assert (driver.compiled, driver.restored) == ([32] * 3, [32])


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
def test_a_damaged_entry_never_reaches_the_driver(driver, load, tmp_path, damage):
    load()
    blob = entries(tmp_path)[0] / "blob"
    if damage == "remove":
        blob.unlink()
    else:
        blob.write_bytes(b"\1" + bytes(999) if damage == "flip" else bytes(500))
    load()
    assert (driver.compiled, driver.restored) == ([32, 32], [])
    load()
    assert driver.restored == [32]


def test_a_stale_entry_is_rebuilt(driver, load):
    load()
    driver.fault = "stale"
    assert load()(SHORT) == load("cpu", engine="numpy")(SHORT)
    assert (driver.compiled, driver.restored) == ([32, 32], [32])


def test_the_cache_may_be_off_unwritable_or_full(driver, load, tmp_path):
    assert load(cache_dir=False).device == "npu"
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    assert load(cache_dir=tmp_path / "file" / "cache").device == "npu"
    driver.fault = "disk full"
    assert load().device == "npu"
    assert not entries(tmp_path)


def test_the_default_cache_is_used_by_accelerators_alone(driver, load):
    default = Path(os.environ["EDGEBERT_CACHE_DIR"])
    load("cpu", cache_dir=None)
    assert not default.exists()
    load(cache_dir=None)
    assert len(entries(default)) == 1


@pytest.mark.parametrize("cache_dir", [True, 3, ""])
def test_a_cache_dir_that_is_no_folder_is_refused(load, cache_dir):
    with pytest.raises(edgebert.InputError, match="cache_dir"):
        load("cpu", cache_dir=cache_dir)


def test_the_cache_drops_what_was_used_longest_ago(driver, load, tmp_path, monkeypatch):
    monkeypatch.setattr(compile_cache, "MOST_BYTES", 2500)
    (tmp_path / "compiled").mkdir()
    for driver.version in ("1", "2", "1", "3", "1"):
        for entry in entries(tmp_path):  # file times are too coarse to tell these loads apart
            os.utime(entry, (0, max(entry.stat().st_mtime - 10, 0)))
        load()
    assert len(driver.compiled) == 3
    assert len(entries(tmp_path)) == 2


def test_two_writers_can_fill_one_entry(tmp_path):
    cache = compile_cache.CompileCache(tmp_path, "model")
    with cache.filling(32) as first, cache.filling(32) as second:
        (first / "blob").write_text("first")
        (second / "blob").write_text("second")
    assert entries(tmp_path) == [cache.find(32)]
    assert (cache.find(32) / "blob").read_text() == "first"  # which finished last


LAUNCH = """
import os, sys
import edgebert, faulty_npu
from edgebert_runtime.engines.accelerators import catalog

model, cache, moment = sys.argv[1:]
driver = faulty_npu.Driver("kills" if moment == "load" else None)
catalog.BACKENDS = driver.backends()
classify = edgebert.load(model, device="npu", cache_dir=cache)
driver.fault = "kills"
os._exit(99) if moment == "idle" else classify("Fine.")
"""


def relaunch():
    crash_guard._skipped_this_launch.clear()


@pytest.fixture
def die(tiny_file, tmp_path):
    def launch(moment):
        command = [sys.executable, "-c", LAUNCH, tiny_file(), tmp_path, moment]
        assert subprocess.run(command, cwd=Path(__file__).parent).returncode == 99

    return launch


@pytest.mark.parametrize("moment", ["load", "call"])
def test_a_driver_that_killed_the_last_launch_is_passed_over(driver, load, die, moment):
    die(moment)
    model = load(["npu", "cpu"])
    assert (model.device, driver.compiled, driver.restored) == ("cpu", [], [])
    assert "last launch died" in model.passed_over[0].reason
    with pytest.raises(edgebert.DeviceError, match="last launch died"):
        load()
    relaunch()
    assert load().device == "npu"


def test_a_second_death_keeps_the_device_off_for_a_week(driver, load, die, monkeypatch):
    for reason in ("last launch died", "more than once"):
        die("load")
        with pytest.raises(edgebert.DeviceError, match=reason):
            load()
    relaunch()
    assert load(["npu", "cpu"]).device == "cpu"
    later = time.time() + 8 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert load().device == "npu"


def test_checking_a_model_gives_the_driver_another_chance(driver, load, die, tiny_file, tmp_path):
    die("load")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDGEBERT_CACHE_DIR", str(tmp_path))
        assert survey.examine(registry.routes_to("npu")[0], tiny_file(), 1)["status"] == "correct"


def test_other_deaths_and_live_processes_are_not_blamed(driver, load, die, tmp_path):
    die("idle")
    with load() as first, first._engine._choice.engine._guard.watching(), load() as second:
        assert second.device == "npu"
    assert not list((tmp_path / "drivers").iterdir())
