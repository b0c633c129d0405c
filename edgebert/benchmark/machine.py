"""Describe the hardware and the software. Nothing here names the user or the host."""

import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from edgebert.benchmark.energy import EnergyMeter
from edgebert.benchmark.memory import total_memory
from edgebert.benchmark.results import Machine
from edgebert_runtime.engines.base import cpu_name
from edgebert_runtime.engines.parallel import thread_count
from edgebert_runtime.version import __version__

_PACKAGES = ("numpy", "onnxruntime", "openvino", "onnxruntime-qnn", "onnxruntime-ep-webgpu")
# Those that decide how fast int8 matmuls are, as Linux spells them.
_INSTRUCTIONS = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "amx_int8", "asimddp", "i8mm", "sve")


def describe_machine() -> Machine:
    cpuinfo, memory = _text_of("/proc/cpuinfo"), total_memory()
    words = set(cpuinfo.split())
    return Machine(
        processor=" ".join(_processor(cpuinfo).split()) or cpu_name(),
        architecture=platform.machine(),
        instructions=tuple(name for name in _INSTRUCTIONS if name in words),
        cores=os.cpu_count() or 1,
        usable_cores=thread_count(None),
        memory_mb=round(memory / 1e6) if memory else None,
        system=platform.platform(),
        versions=_versions(),
        no_energy_reason=EnergyMeter().unavailable,
    )


def _processor(cpuinfo: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        if sys.platform == "win32":
            import winreg

            place = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
                return str(winreg.QueryValueEx(key, "ProcessorNameString")[0])
        if sys.platform == "darwin":
            question = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
            return subprocess.check_output(question, text=True)
    named = re.search(r"^model name\s*:(.+)", cpuinfo, re.MULTILINE)
    # ARM boards name themselves, not their processor.
    return named[1] if named else _text_of("/proc/device-tree/model").rstrip("\0")


def _versions() -> dict[str, str]:
    versions = {"edgebert": __version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def _text_of(path: str) -> str:
    try:
        return Path(path).read_text("utf-8", "replace")
    except OSError:
        return ""
