"""One round: load a model in a process that has just started, and time each kind of call."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgebert.benchmark.energy import EnergyMeter
from edgebert.benchmark.memory import peak_memory
from edgebert.benchmark.results import Setup
from edgebert.benchmark.stopwatch import Block, Call, Stopwatch
from edgebert.benchmark.workload import Workload
from edgebert_converters.calls import Input
from edgebert_runtime.tasks.loading import load

# From a batch to the call that answers it.
Caller = Callable[[Sequence[Input]], Call]

_LATENCY_SHARE = 0.7  # of a round's time, since percentiles need many calls


class Round(NamedTuple):
    load_seconds: float
    first_answer_seconds: float
    peak_bytes: int | None
    by_band: list[Block]
    by_batch_size: list[Block]


def run_round(path: Path, setup: Setup, workload: Workload, seconds: float) -> Round:
    start = time.perf_counter()
    with load(path, device=setup.device, engine=setup.engine, threads=setup.threads) as model:
        loaded, caller = time.perf_counter(), partial(workload.calls.call, model)
        caller(workload.bands[0].inputs[:1])()
        answered = time.perf_counter()

        model.warmup()
        stopwatch = Stopwatch(EnergyMeter())
        model.tokenizer = stopwatch.watching(model.tokenizer)
        singles = [[caller([entry]) for entry in band.inputs] for band in workload.bands]
        # Every batch size gets the very same texts, so only the batching differs.
        passes = [[_pass(caller, workload.mixed, size)] for size in workload.batch_sizes]
        for_latency = seconds * _LATENCY_SHARE
        by_band = [stopwatch.time(calls, for_latency / len(singles)) for calls in singles]
        by_size = [stopwatch.time(calls, (seconds - for_latency) / len(passes)) for calls in passes]
        return Round(loaded - start, answered - loaded, peak_memory(), by_band, by_size)


def _pass(caller: Caller, inputs: Sequence[Input], size: int) -> Call:
    calls = [caller(inputs[start : start + size]) for start in range(0, len(inputs), size)]
    return lambda: [call() for call in calls]
