"""Run a recorded program on rows laid end to end."""

from array import array
from collections.abc import Sequence
from ctypes import addressof
from itertools import accumulate, pairwise
from time import sleep

import numpy as np

from edgebert_runtime.encoder.numpy_ops import position_rows
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.engines.native.helpers import invite
from edgebert_runtime.engines.native.interface import MOST_THREADS, Job
from edgebert_runtime.engines.native.library import library
from edgebert_runtime.engines.native.program import assemble
from edgebert_runtime.engines.native.recorder import TABLES, Value
from edgebert_runtime.engines.native.weights import Weights, allocate
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.spec import Array

_NAP_SECONDS = 5e-5
_ZERO = array("f", [0])


class Runner:
    def __init__(self, weights: Weights, values: Sequence[Value], kernels: int) -> None:
        network = weights.network
        self._kept, self._program = weights.kept, assemble(values, kernels)
        self._address = addressof(self._program)
        self._width, self._per_text = values[-1].width, values[-1].step.per_text
        self._longest, self._unplaced = network.positions, network.spec.unplaced_token
        self._words, _, self._segments = (
            len(network.weights.get(f"{name}.weight", ())) for name in TABLES
        )
        self._counting = array("I")  # the positions of a text without that token
        self._spare_workspaces: list[tuple[Array, int]] = []
        self._library = library()

    def run(self, rows: Sequence[Row], threads: int) -> list[Array]:
        starts = [0, *accumulate([len(row.ids) for row in rows])]
        indices = self._indices(rows, starts)
        # Cold, as it is after every run, NumPy takes several times as long to make an array.
        shape = (len(rows) if self._per_text else starts[-1], self._width)
        output = _ZERO * (shape[0] * shape[1])
        threads = min(threads, MOST_THREADS)
        job = Job(
            self._address, threads, len(rows), indices.buffer_info()[0], output.buffer_info()[0]
        )
        workspace = self._workspace(self._library.edgebert_prepare(job))
        job.workspace = workspace[1]

        # A helper may outlast the call, as after Ctrl-C, so it holds all that the job points at.
        def work(thread: int, held: object = (indices, output, workspace)) -> None:
            while not self._library.edgebert_run(job, thread):
                sleep(_NAP_SECONDS)  # lets a paused thread have this core

        if threads > 1:
            invite(work, threads - 1)
        work(0)
        self._spare_workspaces.append(workspace)
        if job.not_finite:
            raise NotFiniteError
        results = np.ndarray(shape, np.float32, output)
        if self._per_text:
            return [results[at] for at in range(len(rows))]
        return [results[start:end] for start, end in pairwise(starts)]

    def _indices(self, rows: Sequence[Row], starts: list[int]) -> "array[int]":
        """The kernels trust these. An unsigned array refuses negative numbers."""
        words, positions, segments = array("I"), array("I"), array("I")
        for ids, type_ids, _ in rows:
            if not 0 < len(ids) == len(type_ids) <= self._longest:
                raise DeviceError(f"It reads rows of 1 to {self._longest} tokens.")
            if max(ids) >= self._words or max(type_ids) >= self._segments > 0:
                raise DeviceError("A token's id is past the end of its table.")
            words.fromlist(ids)
            segments.fromlist(type_ids)
            positions += self._positions(ids)
        return array("I", starts) + words + positions + segments

    def _positions(self, ids: list[int]) -> "array[int]":
        if self._unplaced is not None and self._unplaced in ids:
            return array("I", position_rows(np.array([ids]), self._unplaced)[0].tolist())
        counting = self._counting
        if len(counting) < len(ids):
            first = int(self._unplaced is not None)
            counting = self._counting = array("I", range(first, first + len(ids)))
        return counting[: len(ids)]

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
