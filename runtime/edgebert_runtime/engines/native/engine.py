"""Run a model file on our own kernels."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from edgebert_runtime.engines.base import CpuEngine, Hardware, Row, cpu_name
from edgebert_runtime.engines.cores import fast_cores
from edgebert_runtime.engines.known_answers import WrongAnswersError, self_test
from edgebert_runtime.engines.native.host import UnsuitedKernelsError
from edgebert_runtime.engines.native.library import wanted_sets
from edgebert_runtime.engines.native.recorder import record
from edgebert_runtime.engines.native.runner import Runner
from edgebert_runtime.engines.parallel import for_each, thread_count
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array
from edgebert_runtime.version import __version__

_TOKENS_PER_JOB = 384
# Use one more thread for every 96 of hidden size or 64 tokens. With less work, synchronising costs
# more than it saves.
_WIDTH_PER_THREAD = 96
_TOKENS_PER_THREAD = 64


class NativeEngine(CpuEngine):
    name = "native"
    survives_fork = True
    tests_itself = True  # to choose among the instruction sets

    def __init__(self, file: ModelFile, threads: int | None) -> None:
        self._threads, self._width = thread_count(threads), file.outline().width
        # Threads that share a job wait for each other, so an efficiency core would slow them all.
        self._sharing = threads or min(self._threads, fast_cores() or self._threads)
        *better, last = wanted_sets().items()
        program = record(file)
        for name, kernels in better:
            with suppress(WrongAnswersError, UnsuitedKernelsError):
                self._open(file, program, name, kernels)
                return
        self._open(file, program, *last)

    def _open(self, file: ModelFile, program: Array, name: str, kernels: int) -> None:
        self.hardware, self._runner = _hardware(name), Runner(file, program, kernels)
        self_test(self.run, file.manifest["known_answers"])

    @staticmethod
    def find() -> Hardware:
        return _hardware(next(iter(wanted_sets())))

    @staticmethod
    def is_slow_here() -> bool:
        """Plain C loses to every other engine."""
        with suppress(DeviceError):  # opening it then tells why
            return not os.environ.get("EDGEBERT_KERNELS") and "portable" in wanted_sets()
        return False

    def run(self, rows: Sequence[Row]) -> list[Array]:
        if len(rows) == 1:
            return self._run_job(rows, self._sharing)
        jobs = list(_jobs(rows))
        # A job on each core needs no hand-overs, but the last few would leave cores idle.
        apart = len(jobs) - self._threads if len(jobs) > 2 * self._threads else 0
        outputs: list[list[Array]] = [[] for _ in range(apart)]

        def run_apart(number: int) -> None:
            outputs[number] = self._run_job(jobs[number], 1)

        if apart:
            for_each(run_apart, range(apart), self._threads)
        outputs += [self._run_job(job, self._sharing) for job in jobs[apart:]]
        return [output for part in outputs for output in part]

    def _run_job(self, rows: Sequence[Row], threads: int) -> list[Array]:
        if threads > 1:
            tokens = sum(len(row.ids) for row in rows)
            useful = max(1, self._width // _WIDTH_PER_THREAD, tokens // _TOKENS_PER_THREAD)
            threads = min(threads, useful)
        return self._runner.run(rows, threads)


def _hardware(kernels: str) -> Hardware:
    return Hardware(f"{cpu_name()}, {kernels} kernels", __version__)


def _jobs(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """Each is short, since Ctrl-C is heard only between them."""
    start = tokens = 0
    for at, row in enumerate(rows):
        if tokens and tokens + len(row.ids) > _TOKENS_PER_JOB:
            yield rows[start:at]
            start, tokens = at, 0
        tokens += len(row.ids)
    if rows:
        yield rows[start:]
