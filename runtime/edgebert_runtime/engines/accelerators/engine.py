"""Run a model on a GPU or an NPU, and keep checking that the device answers rightly."""

import hashlib
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from edgebert_runtime.engines.accelerators.backend import Backend, Program, target_graph
from edgebert_runtime.engines.accelerators.compile_cache import CompileCache
from edgebert_runtime.engines.accelerators.crash_guard import CrashGuard
from edgebert_runtime.engines.base import Engine, Row
from edgebert_runtime.engines.batching import batches, run_batches
from edgebert_runtime.engines.known_answers import WrongAnswersError, self_test
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Ids
from edgebert_runtime.version import __version__

_SHORTEST_BUCKET = 32
# A driver can go wrong while it is in use, above all after the machine has slept.
RUNS_BETWEEN_CHECKS = 100
SECONDS_BETWEEN_CHECKS = 30


def buckets(max_length: int) -> list[int]:
    """The lengths that rows are padded to: 32, 64, 128 and so on, up to the model's limit."""
    lengths = [min(_SHORTEST_BUCKET, max_length)]
    while lengths[-1] < max_length:
        lengths.append(min(2 * lengths[-1], max_length))
    return lengths


def crash_key(backend: Backend, file: ModelFile) -> str:
    model = hashlib.sha256(str(file.manifest["hash"]).encode()).hexdigest()[:16]
    return f"{backend.name}-{backend.device}-{model}"


class AcceleratedEngine(Engine):
    def __init__(self, backend: Backend, file: ModelFile, cache: Path | None) -> None:
        self._backend, self.file = backend, file
        limit = file.spec.max_length
        self._lengths = buckets(limit) if backend.fixed_shapes else [limit]
        self._programs: dict[int, Program] = {}
        self._closed = False
        self._lock = threading.Lock()  # a device runs one request at a time
        self._runs_since_check, self._checked_at = 0, time.time()
        self._guard = CrashGuard(cache, crash_key(backend, file))
        try:
            with self._guard.watching():
                self._open(cache)
        except BaseException:
            self._guard.close()
            raise

    def _open(self, cache: Path | None) -> None:
        backend, manifest = self._backend, self.file.manifest
        hardware = backend.find()
        self.name = backend.engine
        self.device = f"emulated {backend.device}" if hardware.emulated else backend.device
        if backend.needs_target and target_graph(backend.name) not in self.file.members:
            raise DeviceError(
                "This file has no graph for it. Add one with "
                f"`edgebert convert MODEL --target {backend.name} -o FILE`."
            )
        self.file = self.file.widened()  # only now, so an absent device costs no reading
        form = manifest["targets"][backend.name] if backend.needs_target else manifest
        self._known_answers = form["known_answers"]
        facts = (manifest["hash"], __version__, backend.name, backend.device, hardware)
        self._cache = CompileCache(cache, *facts) if cache and backend.fixed_shapes else None
        self._program(self._lengths[0])

    def run(self, rows: Sequence[Row]) -> list[Array]:
        return run_batches(self._run_batch, batches(rows))

    def _run_batch(self, ids: Ids, type_ids: Ids) -> Array:
        length = next(length for length in self._lengths if length >= ids.shape[1])
        with self._lock, self._guard.watching():
            program = self._program(length)
            output = self._execute(program, length, ids, type_ids)
            self._runs_since_check += len(ids)
            # The wall clock, because it counts the time asleep.
            stale = abs(time.time() - self._checked_at) > SECONDS_BETWEEN_CHECKS
            if stale or self._runs_since_check >= RUNS_BETWEEN_CHECKS:
                self._runs_since_check = RUNS_BETWEEN_CHECKS  # due until it passes
                self._checked(program, length)
                self._runs_since_check, self._checked_at = 0, time.time()
            return output

    def warmup(self) -> None:
        for length in self._lengths:
            with self._lock, self._guard.watching():
                self._program(length)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._programs.clear()
            self._guard.close()

    def _program(self, length: int) -> Program:
        if self._closed:  # a call that was waiting its turn must not wake a failed driver
            raise DeviceError("It is no longer in use.")
        if length not in self._programs:
            self._programs[length] = self._restored(length) or self._compiled(length)
        return self._programs[length]

    def _restored(self, length: int) -> Program | None:
        if self._cache and (entry := self._cache.find(length)):
            with suppress(Exception):  # stale in a way that no version number told
                return self._checked(self._backend.restore(self.file, length, entry), length)
        return None

    def _compiled(self, length: int) -> Program:
        if self._cache:
            try:
                with self._cache.filling(length) as folder:
                    return self._checked(self._backend.compile(self.file, length, folder), length)
            except WrongAnswersError:
                raise
            except Exception:
                pass  # the folder may be unwritable or full, which each engine reports its own way
        return self._checked(self._backend.compile(self.file, length, None), length)

    def _checked(self, program: Program, length: int) -> Program:
        graph = partial(self._execute, program, length)
        self_test(lambda rows: run_batches(graph, batches(rows)), self._known_answers)
        return program

    def _execute(self, program: Program, length: int, ids: Ids, type_ids: Ids) -> Array:
        mask, tokens = np.ones_like(ids), ids.shape[1]
        if not self._backend.fixed_shapes:
            return program(ids, type_ids, mask)
        padded = np.zeros((len(ids), 3, 1, length), np.int64)
        padded[:, :, 0, :tokens] = np.stack([ids, type_ids, mask], axis=1)
        output = np.concatenate([program(*row) for row in padded])
        return output[:, :tokens] if output.ndim == 3 else output
