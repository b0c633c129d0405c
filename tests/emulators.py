"""Run Python on other processors, with what tools/install_emulators.sh installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from resources import unavailable

ROOT = Path(__file__).resolve().parents[1]
SOURCES = (ROOT, ROOT / "converters", ROOT / "runtime")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("EDGEBERT_EMULATORS") or _CACHE / "edgebert-emulators")


def installed(part):
    """The folder of one part: arm64, vulkan, javascript or windows."""
    if not (HOME / part / "complete").exists():
        unavailable(f"needs the {part} part of tools/install_emulators.sh")
    return HOME / part


def program(name):
    return shutil.which(name) or unavailable(f"needs {name}: run tools/install_emulators.sh")


def output_of(command, **variables):
    """The standard output of a command that has to succeed."""
    done = subprocess.run(
        [str(part) for part in command],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def arm64_python(*arguments, engines=False):
    """Run Python on a Neoverse N1. It can import edgebert and numpy, and the engines if asked."""
    home = installed("arm64")
    root = home / "root"
    paths = [*SOURCES, home / "numpy", *([home / "engines"] if engines else [])]
    qemu = [program("qemu-aarch64"), "-cpu", "neoverse-n1", "-L", root]
    return output_of(
        [*qemu, root / "usr/bin/python3.11", "-S", *arguments],
        PYTHONHOME=root / "usr",
        PYTHONPATH=os.pathsep.join(map(str, paths)),
    )


def haswell_python(*arguments):
    """Run this Python on an x86 processor that has AVX2 and no VNNI."""
    return output_of([program("qemu-x86_64"), "-cpu", "Haswell", sys.executable, *arguments])
