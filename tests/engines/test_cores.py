"""Containers and efficiency cores, on copies of the files that Linux describes them in."""

import os
import struct
import sys
from pathlib import Path

import pytest

import edgebert
from edgebert_runtime.engines import cores
from edgebert_runtime.engines.native.runner import Runner
from edgebert_runtime.engines.parallel import thread_count

MODEL = Path(__file__).parents[1] / "fixtures" / "format2-classifier.ebert"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def describe(processors, files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        monkeypatch.setattr(cores, "ROOT", tmp_path)
        monkeypatch.setattr(os, "cpu_count", lambda: processors)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(processors)))
        forget()

    def forget():
        cores.cpu_quota.cache_clear()
        cores.fast_cores.cache_clear()

    yield describe
    forget()


@on_linux
@pytest.mark.parametrize(
    ("groups", "files", "threads"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 96),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("0::/mine", {"other/cpu.max": "100000 100000"}, 96),
        (
            "5:cpuset:/\n4:cpu,cpuacct:/docker/f00d\n0::/",
            {"cpu/cpu.cfs_quota_us": 400000, "cpu/cpu.cfs_period_us": 100000},
            4,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 96),
    ],
)
def test_a_containers_quota_is_honoured(machine, groups, files, threads):
    limits = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    machine(96, {"proc/self/cgroup": groups, **limits})
    assert thread_count(None) == threads
    assert thread_count(7) == 7


def capacities(*values):
    return {f"sys/devices/system/cpu/cpu{n}/cpu_capacity": x for n, x in enumerate(values)}


@on_linux
@pytest.mark.parametrize(
    ("files", "threads", "used"),
    [
        ({"sys/devices/cpu_core/cpus": "0-1,5"}, None, 3),
        ({"sys/devices/cpu_core/cpus": "0-1,5"}, 8, 8),
        (capacities(280, 280, 280, 280, 855, 855, 855, 1024), None, 4),
        (capacities(*[1024] * 8), None, 8),
        ({}, None, 8),
    ],
)
def test_one_text_gets_a_thread_for_each_fast_core(machine, monkeypatch, files, threads, used):
    machine(8, files)
    monkeypatch.setattr("edgebert_runtime.engines.native.engine._WIDTH_PER_THREAD", 1)
    classify, counts, run = edgebert.load(MODEL, engine="native", threads=threads), [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda *job: counts.append(job[2]) or run(*job))
    classify("Loved it.")
    assert counts == [used]


@pytest.mark.parametrize(("classes", "fast"), [([1, 1, 0, 0, 0], 2), ([0] * 4, 4), ([], 0)])
def test_windows_fast_cores_are_those_of_the_highest_class(classes, fast):
    records = (
        struct.pack("<IIIH6BIQ", 32, 0, 256 + n, 0, n, n, 0, 0, speed, 0, 0, 0)
        for n, speed in enumerate(classes)
    )
    assert cores._highest_class(b"".join(records)) == fast
