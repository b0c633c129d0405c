"""Run the teacher through the runtime, in int8, and never twice on the same input."""

import hashlib
import io
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import numpy as np

from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.data import Example
from edgebert_converters.options import MIN_AGREEMENT, Progress
from edgebert_converters.packaging import engine_for, package
from edgebert_converters.passes.calibration import collect_statistics
from edgebert_converters.passes.quantize import int8_plan, quantize
from edgebert_converters.passes.smoothing import smooth
from edgebert_converters.scoring.readings import Reading, Text
from edgebert_converters.targets.rows import States, TeacherOutput
from edgebert_converters.tasks import TASKS
from edgebert_converters.training.rows import rows_of
from edgebert_converters.training.states import Standardiser, lower_layers, placed_rows
from edgebert_converters.verify.compare import compare
from edgebert_runtime.engines.base import Engine, Row, Run
from edgebert_runtime.engines.selection import SharedEngine
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.modelfile import ModelFile, is_model_file
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.tasks.model import Model

_TOKENS_TO_CALIBRATE = _TOKENS_TO_CHECK = 600
_TOKENS_TO_STANDARDISE_BY = 2000
_BYTES_OF_STATES = 1 << 30


class OutOfTimeError(Exception):
    """The teacher was asked for new outputs after its share of the time."""


class CachedEngine(Engine):
    """Keeps each row's output in a file, so that it outlives a crash."""

    def __init__(self, engine: Engine, database: sqlite3.Connection, kind: bytes = b"") -> None:
        self._engine, self.name, self.device = engine, engine.name, engine.device
        self.shrink: Callable[[Array], Array] = lambda output: output
        database.execute("CREATE TABLE IF NOT EXISTS outputs (input BLOB PRIMARY KEY, output BLOB)")
        self._database, self._kind = database, kind
        self.may_run = True

    def in_use(self) -> AbstractContextManager[Run]:
        return nullcontext(self.run)

    def close(self) -> None:
        self._engine.close()

    def run(self, rows: Sequence[Row]) -> list[Array]:
        with self._database:
            return self._cached_run(self._engine.run, rows)

    def _cached_run(self, run: Run, rows: Sequence[Row]) -> list[Array]:
        inputs = (np.array(row.ids + row.type_ids, np.int64) for row in rows)
        keys = [self._kind + hashlib.sha256(tokens.data).digest()[:16] for tokens in inputs]
        query = "SELECT output FROM outputs WHERE input = ?"
        known = {key: found[0] for key in keys for found in self._database.execute(query, [key])}
        if new := [at for at, key in enumerate(keys) if key not in known]:
            if not self.may_run:
                raise OutOfTimeError
            for at, output in zip(new, run([rows[at] for at in new]), strict=True):
                np.save(packed := io.BytesIO(), self.shrink(output))
                known[keys[at]] = packed.getvalue()
                self._database.execute(
                    "REPLACE INTO outputs VALUES (?, ?)", (keys[at], known[keys[at]])
                )
        return [np.load(io.BytesIO(known[key])) for key in keys]


class Teacher:
    def __init__(self, file: ModelFile, database: sqlite3.Connection, threads: int | None) -> None:
        self._spec, self._task = file.spec, TASKS[file.spec.head.task]
        self.model = model = self._task.model(file, threads=threads)
        self.cache = CachedEngine(model._engine, database)
        model._engine = cast(SharedEngine, self.cache)  # a task only runs it and closes it
        lower = lower_layers(file, threads, native=model.engine == "native")
        # Built-in texts set the scale, so that kept states serve a run on any other data too.
        texts = map(Example, sample_texts())
        rows = rows_of(texts, model.tokenizer, model.max_length, _TOKENS_TO_STANDARDISE_BY)
        self._lower, self._room = CachedEngine(lower, database, b"states"), _BYTES_OF_STATES
        self._lower.shrink = Standardiser(np.concatenate(lower.run(rows)))

    def label(self, examples: Sequence[Example]) -> list[TeacherOutput]:
        found = readings(self.model, examples, **self._task.taught_with)
        return [TeacherOutput(reading.output, reading.words) for reading in found]

    def states(self, examples: Sequence[Example]) -> list[States | None]:
        """Each text's hidden states, until their room is used up."""
        if self._room <= 0:
            return [None] * len(examples)
        placed = [placed_rows(self._spec, self.model.tokenizer, example) for example in examples]
        outputs = iter(self._lower.run([x.row for rows in placed for x in rows]))
        found: list[States | None] = []
        for rows in placed:
            values = [next(outputs)[row.tokens] for row in rows]
            starts = [start for row in rows for start in row.starts]
            found.append(States(starts, np.concatenate(values)) if rows else None)
            self._room -= sum(part.nbytes for part in values)
        return found

    def close(self) -> None:
        self._lower.close()
        self.model.close()


def readings(model: Model, examples: Sequence[Example], **keywords: Any) -> list[Reading]:
    """A reranker teaches, and is compared, as the classifier of pairs that it is."""
    return TASKS[model.task].readings(model, [Text(e.text, e.pair) for e in examples], **keywords)


@contextmanager
def open_teacher(file: ModelFile, outputs: Path, threads: int | None) -> Iterator[Teacher]:
    try:
        with (
            closing(sqlite3.connect(outputs)) as database,
            closing(Teacher(file, database, threads)) as teacher,
        ):
            yield teacher
    except sqlite3.Error as error:
        raise InputError(
            f"The teacher's outputs cannot be kept in {outputs}: {error}. "
            "Check the disk's free space, or delete that file."
        ) from error


def teacher_file(
    name: str, teacher: Checkpoint, examples: Sequence[Example], progress: Progress
) -> ModelFile:
    """A model file as it is. A checkpoint is quantized in memory, on few texts, to save minutes."""
    if is_model_file(name):
        return ModelFile.read(name)
    progress("Preparing the teacher")
    network = _quantized(teacher, examples)
    if network is None:
        progress("The teacher strays in int8, so it runs in float. Its .ebert file would be faster")
    return package(network or teacher.network, teacher.tokenizer, teacher.origin)


def _quantized(teacher: Checkpoint, examples: Sequence[Example]) -> Network | None:
    exact, tokenizer, plan = teacher.network, teacher.tokenizer, int8_plan(teacher.network)
    limit = exact.spec.max_length
    calibration = rows_of(reversed(examples), tokenizer, limit, _TOKENS_TO_CALIBRATE)
    quantized = quantize(smooth(exact, collect_statistics(exact, calibration), plan), plan)

    task = TASKS[exact.spec.head.task]
    count = len(rows_of(examples, tokenizer, limit, _TOKENS_TO_CHECK))
    texts = [Text(example.text, example.pair) for example in examples[:count]]
    model = task.model.without_engine(exact, tokenizer)
    before, after = (task.readings(model, texts, engine_for(one).run) for one in (exact, quantized))
    found = compare(exact.spec.head, list(zip(before, after, strict=True)))
    return None if found.faults(MIN_AGREEMENT) else quantized
