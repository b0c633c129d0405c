"""Run a loaded program on rows laid end to end."""

from array import array
from collections.abc import Sequence
from itertools import accumulate, pairwise
from time import sleep

import numpy as np

from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.engines.native.host import allocate, load
from edgebert_runtime.engines.native.interface import Status
from edgebert_runtime.engines.native.library import library
from edgebert_runtime.engines.parallel import invite
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array

_NAP_SECONDS = 5e-5
_ZERO, _BYTE = array("f", [0]), array("B", [0])
_BAD_ROW = "A row is empty or too long for the model, or an id is past the end of its table."


class Runner:
    def __init__(self, file: ModelFile, program: Array, kernels: int) -> None:
        self._library, self.kernels = library(), kernels
        self._engine, self._memory = load(file, program, kernels)
        self._width = self._library.width(self._engine)
        self._per_text = self._library.per_text(self._engine)
        self._spare_workspaces: list[tuple[Array, int]] = []

    def run(self, rows: Sequence[Row], threads: int) -> list[Array]:
        # Cold, as it is after every run, NumPy takes several times as long to make an array.
        lengths, ids, type_ids = array("I"), array("I"), array("I")
        for row in rows:
            if len(row.ids) != len(row.type_ids):
                raise DeviceError("A row needs a type id for each id.")
            lengths.append(len(row.ids))
            ids.fromlist(row.ids)
            type_ids.fromlist(row.type_ids)
        sizes = len(rows), len(ids)
        memory = _BYTE * self._library.job_bytes(*sizes)
        job, *inputs = [part.buffer_info()[0] for part in (memory, lengths, ids, type_ids)]
        if not (needed := self._library.prepare(job, self._engine, threads, *sizes, *inputs)):
            raise DeviceError(_BAD_ROW)
        shape = (len(rows) if self._per_text else len(ids), self._width)
        workspace, output = self._workspace(needed), _ZERO * (shape[0] * shape[1])
        self._library.start(job, workspace[1], output.buffer_info()[0])

        # A helper may outlast the call, as after Ctrl-C, so it holds all that the job points at.
        def work(thread: int, held: object = (memory, output, workspace)) -> int:
            while (status := self._library.run(job, thread)) == Status.WAITING:
                sleep(_NAP_SECONDS)  # lets a paused thread have this core
            return int(status)

        if threads > 1:
            invite(work, threads - 1)
        status = work(0)
        self._spare_workspaces.append(workspace)
        if status == Status.NOT_FINITE:
            raise NotFiniteError
        results = np.ndarray(shape, np.float32, output)
        if self._per_text:
            return [results[at] for at in range(len(rows))]
        return [results[start:end] for start, end in pairwise(accumulate(lengths, initial=0))]

    def _workspace(self, size: int) -> tuple[Array, int]:
        """Memory and its address. Each running call has its own, which the next call reuses."""
        try:
            spare = self._spare_workspaces.pop()
            if len(spare[0]) >= size:
                return spare
        except IndexError:
            pass
        memory = allocate(2 * size)  # pages that stay untouched cost nothing
        return memory, memory.ctypes.data
