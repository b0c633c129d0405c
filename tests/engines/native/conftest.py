"""These tests can run on another build of the kernels, which EDGEBERT_TEST_LIBRARY names."""

import ctypes
import os
import weakref

import numpy as np
import pytest

from edgebert_runtime.engines.native import host, library, runner

OTHER_BUILD = os.environ.get("EDGEBERT_TEST_LIBRARY")
library.PATH = OTHER_BUILD or library.PATH


def from_malloc(size):
    """AddressSanitizer guards the ends of these, and not of mapped pages."""
    system, address = ctypes.CDLL(None), ctypes.c_void_p()
    assert not system.posix_memalign(ctypes.byref(address), 64, ctypes.c_size_t(size))
    memory = (ctypes.c_uint8 * size).from_address(address.value)
    weakref.finalize(memory, system.free, address).atexit = False
    ctypes.memset(address, 0, size)
    return np.frombuffer(memory, np.uint8)


def guarded(content):
    copy = from_malloc(len(content))
    copy[:] = content
    return copy


@pytest.fixture(autouse=True)
def _unforgiving_memory(monkeypatch):
    """Each workspace is new, of the size asked for, and full of NaNs."""
    allocate = from_malloc if OTHER_BUILD else host.allocate

    def workspace(self, size):
        memory = allocate(size)
        memory[:] = 0xFF
        return memory, memory.ctypes.data

    def take(self, size):
        self.kept.append(allocate(size))
        return self.kept[-1]

    def read(self, offset, size):
        self._piece = guarded(read_piece(self, offset, size))
        return self._piece

    def hold(self, offset, size):
        self.kept.append(read(self, offset, size))
        return self.kept[-1]

    def load(file, program, kernels):
        return host.load(file, guarded(program), kernels)

    read_piece = host._Host.read
    monkeypatch.setattr(runner.Runner, "_workspace", workspace)
    if OTHER_BUILD:
        for function in (take, read, hold):
            monkeypatch.setattr(host._Host, function.__name__, function)
        monkeypatch.setattr(runner, "load", load)
