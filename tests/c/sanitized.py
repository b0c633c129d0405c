"""The C library under AddressSanitizer and UBSan, in a process of its own."""

import os
import pickle
import runpy
import shutil
import subprocess
import sys
import tempfile
import threading
import zlib
from functools import partial
from pathlib import Path

from binding import CError

from edgebert_runtime.engines.native.library import PATH

HERE = Path(__file__).parent
NATIVE = HERE.parents[1] / "runtime" / "native"
FLAGS = (*runpy.run_path(str(NATIVE / "build.py"))["FLAGS"], f"-I{NATIVE}")
SANITIZERS = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def can_build():
    return sys.platform == "linux" and shutil.which("gcc") and os.path.exists(PATH)


def built_probe(flags):
    """Kept between runs, under the checksum of all that it is built from."""
    sources = [HERE / "probe.c", *sorted(NATIVE.rglob("*.[ch]"))]
    checksum = zlib.crc32(b"".join(map(Path.read_bytes, sources)) + repr((flags, PATH)).encode())
    path = HERE.parents[1] / "build" / "probes" / f"{checksum:08x}.so"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        command = ["gcc", *FLAGS, *flags, "-Werror", "-shared", HERE / "probe.c", PATH, "-o", draft]
        subprocess.run(command, check=True)
        draft.replace(path)
    return path


class Sanitized:
    """Has the methods of `binding.Library`."""

    def __init__(self):
        self._lock, self._errors = threading.Lock(), tempfile.TemporaryFile()  # noqa: SIM115
        runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True)
        # Python has leaks of its own. probe.c counts the library's.
        variables = {"LD_PRELOAD": runtime.strip(), "ASAN_OPTIONS": "detect_leaks=0"}
        self._process = subprocess.Popen(
            [sys.executable, "-S", HERE / "binding.py", built_probe(SANITIZERS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, **variables, "PYTHONMALLOC": "malloc"},
        )

    def __getattr__(self, method):
        return partial(self._call, method)

    def _call(self, method, *arguments, **options):
        with self._lock:
            try:
                pickle.dump((method, arguments, options), self._process.stdin)
                self._process.stdin.flush()
                failure, result = pickle.load(self._process.stdout)
            except (EOFError, BrokenPipeError):
                self._errors.seek(0)
                raise AssertionError(self._errors.read(4000).decode(errors="replace")) from None
        if failure:
            raise (CError if failure[0] else AssertionError)(failure[1])
        return result

    def stop(self):
        self._process.communicate()
        self._errors.close()
