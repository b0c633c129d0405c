"""Hand a program to the C loader, with the memory and the weights that it asks for."""

import mmap
from collections.abc import Callable
from contextlib import suppress
from ctypes import CFUNCTYPE, POINTER, byref, c_size_t, c_void_p
from typing import Any

import numpy as np

from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.engines.native.interface import Status
from edgebert_runtime.engines.native.library import library
from edgebert_runtime.engines.parallel import alongside
from edgebert_runtime.errors import DeviceError, ModelFileError
from edgebert_runtime.format.modelfile import ALIGNMENT, ModelFile, aligned_bytes
from edgebert_runtime.format.spec import Array

_HUGE_PAGE = 2 << 20


class UnsuitedKernelsError(DeviceError):
    """Another instruction set may still run the file."""


def allocate(size: int) -> Array:
    """Zeros that start on a page, and go back to the system when they are dropped."""
    if not hasattr(mmap, "MAP_PRIVATE"):
        return np.frombuffer(mmap.mmap(-1, size), np.uint8)
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)  # or a fork would share it
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)  # quicker to fill, and to stream through
    return np.frombuffer(memory, np.uint8)


def load(file: ModelFile, program: Array, kernels: int) -> tuple[c_void_p, list[Array]]:
    """An engine, and the memory that it lives in. Nothing in that is tied to the file."""
    host, engine, culprit = _Host(file, program), c_void_p(), c_size_t()
    statuses = []

    def loading() -> None:
        functions = host.offer(host.take, 1), host.offer(host.read, 2), host.offer(host.hold, 2)
        # `ctypes.cast` would make a cycle, and the weights would outlive `close`.
        table = (c_void_p * 4)(*(c_void_p.from_buffer(function).value for function in functions))
        sources = (program.ctypes.data, len(program), len(file.weights))
        statuses.append(library().load(table, kernels, *sources, byref(engine), byref(culprit)))

    # On the main thread, ctypes would swallow a Ctrl-C that arrived as a callback started.
    alongside(loading, lambda: None)
    if statuses[0] != Status.DONE:
        raise host.errors.pop() if host.errors else _failure(statuses[0], file, culprit.value)
    return engine, host.kept


class _Host:
    def __init__(self, file: ModelFile, program: Array) -> None:
        self._file, self.kept = file, [program]
        self._free = self._room = np.empty(0, np.uint8)
        self.errors: list[Exception] = []

    def offer(self, function: Callable[..., Array], sizes: int) -> Any:
        """One of the functions of engine.h's `Host`, which takes so many sizes."""

        def called(context: None, *arguments: Any) -> None:
            try:
                arguments[-1][0] = function(*arguments[:-1]).ctypes.data
            except Exception as error:
                self.errors.append(error)

        return CFUNCTYPE(None, c_void_p, *[c_size_t] * sizes, POINTER(c_void_p))(called)

    def take(self, size: int) -> Array:
        """Zeros from one large block, so that few pages hold all that a run streams through."""
        if size > len(self._free):
            # Pages that stay untouched cost nothing.
            self._free = allocate(size + max(len(self._file.weights), _HUGE_PAGE))
            self.kept.append(self._free)
        taken, self._free = self._free[:size], self._free[size + -size % ALIGNMENT :]
        return taken

    def read(self, offset: int, size: int) -> Array:
        if (disk := self._file.on_disk) is None:
            return self._file.weights[offset:][:size]
        if size > len(self._room):  # one buffer serves every read, since fresh pages are slow
            self._room = aligned_bytes(2 * size)
        return disk.read(offset, size, self._room)

    def hold(self, offset: int, size: int) -> Array:
        table = self.take(size)
        if disk := self._file.on_disk:
            return disk.read(offset, size, table)
        table[:] = self._file.weights[offset:][:size]
        return table


def _failure(status: int, file: ModelFile, culprit: int) -> Exception:
    names = {offset: name for name, (_, _, offset) in file.manifest["tensors"].items()}
    name = names.get(culprit, "forward pass")
    errors: dict[int, Exception] = {
        Status.HOST_FAILED: DeviceError("Its loading was interrupted. Load the model again."),
        Status.TOO_WIDE: DeviceError("Its limit is 65,536 inputs. Try another engine."),
        Status.SATURATES: UnsuitedKernelsError(
            f"Its sums would overflow in {name}. Convert it again."
        ),
        Status.NOT_FINITE: NotFiniteError(),
        Status.MALFORMED: ModelFileError(
            f"The model's {name} does not fit the rest of it. Convert it again."
        ),
    }
    return errors[status]
