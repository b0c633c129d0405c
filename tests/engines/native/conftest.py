"""These tests can run on another build of the kernels, which EDGEBERT_TEST_LIBRARY names."""

import ctypes
import os
import weakref

import numpy as np
import pytest

from edgebert_runtime.engines.native import library, runner, weights
from edgebert_runtime.engines.native.interface import LINE

OTHER_BUILD = os.environ.get("EDGEBERT_TEST_LIBRARY")
library.PATH = OTHER_BUILD or library.PATH


def from_malloc(size):
    """AddressSanitizer guards the ends of these, and not of mapped pages."""
    system, address = ctypes.CDLL(None), ctypes.c_void_p()
    assert not system.posix_memalign(ctypes.byref(address), LINE, ctypes.c_size_t(size))
    memory = (ctypes.c_uint8 * size).from_address(address.value)
    weakref.finalize(memory, system.free, address).atexit = False
    ctypes.memset(address, 0, size)
    return np.frombuffer(memory, np.uint8)


@pytest.fixture(autouse=True)
def _unforgiving_memory(monkeypatch):
    """Each workspace is new, of the size asked for, and full of NaNs."""
    allocate = from_malloc if OTHER_BUILD else weights.allocate

    def workspace(self, size):
        memory = allocate(size)
        memory[:] = 0xFF
        return memory, memory.ctypes.data

    def take(self, size):
        self.kept.append(allocate(size))
        return self.kept[-1]

    monkeypatch.setattr(weights, "_BYTES_AT_ONCE", 4096)  # so that small matrices have parts too
    monkeypatch.setattr(runner.Runner, "_workspace", workspace)
    if OTHER_BUILD:
        monkeypatch.setattr(weights.Weights, "_take", take)
