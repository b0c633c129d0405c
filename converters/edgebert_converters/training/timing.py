"""Time models on this machine."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.data import Example
from edgebert_converters.packaging import engine_for
from edgebert_converters.training.rows import rows_of
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.format.modelfile import ModelFile

_TOKENS_TIMED = 500


def latencies(student: Path, teacher: Checkpoint, examples: Sequence[Example]) -> list[float]:
    """Median milliseconds for one text on one thread, with the models taking turns.

    The student runs on the engine that an app gets, and the float teacher on ONNX Runtime.
    """
    file = ModelFile.read(student)
    models = [Checkpoint(file.network(), file.tokenizer(), {}), teacher]
    runs = [open_engine(file, "cpu", "auto", 1).run, engine_for(teacher.network, threads=1).run]
    rows = [
        rows_of(examples, m.tokenizer, m.network.spec.max_length, _TOKENS_TIMED) for m in models
    ]
    times: list[list[float]] = [[] for _ in models]
    turns = list(zip(*rows, strict=False))
    for same_text in [turns[0], *turns]:  # the first turn only warms up
        for run, row, taken in zip(runs, same_text, times, strict=True):
            start = perf_counter()
            run([row])
            taken.append(1000 * (perf_counter() - start))
    return [statistics.median(taken[1:]) for taken in times]


def seconds_for_each_token(model: Checkpoint, examples: Sequence[Example]) -> float:
    rows = rows_of(examples, model.tokenizer, model.network.spec.max_length, _TOKENS_TIMED)
    run = engine_for(model.network).run
    run(rows[:1])
    start = perf_counter()
    run(rows)
    return (perf_counter() - start) / sum(len(row.ids) for row in rows)
