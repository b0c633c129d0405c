"""What the system says of its processors: a container's quota, and which cores are fast."""

import ctypes
import math
import os
import struct
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

ROOT = Path("/")
# The start of Windows' SYSTEM_CPU_SET_INFORMATION: its size, its type and its efficiency class.
_CPU_SET = struct.Struct("<II10xB")


def sysctl(name: bytes) -> int:
    """A number that an Apple system keeps, or 0 if it has none of that name."""
    value, size = ctypes.c_int(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
    nothing = None, ctypes.c_size_t(0)
    ctypes.CDLL(None).sysctlbyname(name, ctypes.byref(value), ctypes.byref(size), *nothing)
    return value.value


@cache
def cpu_quota() -> int | None:
    """How many processors' time Linux allows this process. Any enclosing cgroup may limit it."""
    quotas = []
    for line in _text("proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if controllers:  # version 1
                files = [f"cpu/{folder}/cpu.cfs_{part}_us" for part in ("quota", "period")]
            else:
                files = [f"{folder}/cpu.max"]
            with suppress(ValueError):  # there is no such file, or it says "max"
                words = " ".join(_text(f"sys/fs/cgroup/{file}") for file in files).split()
                quota, period = map(int, words)
                quotas.append(math.ceil(quota / period))
    return min((quota for quota in quotas if quota > 0), default=None)


@cache
def fast_cores() -> int | None:
    """How many of the processors are not efficiency cores, if the system tells."""
    if sys.platform == "win32":
        return _highest_class(_cpu_sets()) or None
    if sys.platform in ("darwin", "ios"):
        return sysctl(b"hw.perflevel0.logicalcpu") or None
    if not hasattr(os, "sched_getaffinity"):
        return None
    allowed = os.sched_getaffinity(0)
    if listed := _text("sys/devices/cpu_core/cpus").strip():  # Intel's, such as "0-7,12"
        spans = [[int(end) for end in span.split("-")] for span in listed.split(",")]
        return sum(span[0] <= core <= span[-1] for span in spans for core in allowed) or None
    # ARM's little cores have under half of the big ones' capacity.
    capacities = [int(_text(f"sys/devices/system/cpu/cpu{n}/cpu_capacity") or 0) for n in allowed]
    largest = max(capacities)
    return sum(2 * capacity > largest for capacity in capacities) or None


def _text(path: str) -> str:
    try:
        return os.fsdecode((ROOT / path).read_bytes())
    except OSError:
        return ""


def _cpu_sets() -> bytes:
    if sys.platform != "win32":
        return b""
    ask, size = ctypes.WinDLL("kernel32").GetSystemCpuSetInformation, ctypes.c_ulong()
    ask(None, 0, ctypes.byref(size), None, 0)
    records = ctypes.create_string_buffer(size.value)
    return records.raw if ask(records, size, ctypes.byref(size), None, 0) else b""


def _highest_class(records: bytes) -> int:
    """How many of Windows' processors are of the fastest class."""
    classes, start = [], 0
    while start + _CPU_SET.size <= len(records):
        size, kind, speed = _CPU_SET.unpack_from(records, start)
        if kind == 0:
            classes.append(speed)
        start += size or len(records)
    return classes.count(max(classes, default=0))
