"""What the classes of all tasks share: loading, running rows, and closing."""

import copy
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from edgebert_runtime.batching import Row, run_rows
from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.errors import DeviceError, InputError, ModelFileError
from edgebert_runtime.info import describe
from edgebert_runtime.modelfile import ModelFile, ModelSource
from edgebert_runtime.spec import Array, Ids, Task

Item = TypeVar("Item")

_WHAT_IT_HOLDS: dict[Task, str] = {
    "classification": "a text classifier",
    "tagging": "a tagger",
    "embedding": "a bare encoder with no trained head (`edgebert train` gives it one)",
}


class Model:
    """A loaded model file. One object can serve many threads.

    `model` is a path, bytes or a package resource. `threads=None` uses every core.
    """

    task: ClassVar[Task]

    def __init__(
        self,
        model: ModelSource | ModelFile,
        *,
        device: str | Sequence[str] = "cpu",
        engine: str = "auto",
        threads: int | None = None,
    ) -> None:
        file = model if isinstance(model, ModelFile) else ModelFile.read(model)
        self._spec = file.spec
        if self._spec.head.task != self.task:
            raise ModelFileError(
                f"{type(self).__name__} cannot run this file: it holds "
                f"{_WHAT_IT_HOLDS[self._spec.head.task]}. edgebert.load picks the class that can."
            )
        self.tokenizer = file.tokenizer()
        self._segments = len(file.network().weights.get("embeddings.segments.weight", ()))
        self._info = describe(file, self.tokenizer)
        opened = open_engine(file, device, engine, threads)
        self._engine: Engine | None = opened
        self._runs_on = opened.device, opened.name
        self._running = 0
        self._idle = threading.Condition()

    @property
    def device(self) -> str:
        """The device that really runs the model."""
        return self._runs_on[0]

    @property
    def engine(self) -> str:
        """The engine that really runs the model."""
        return self._runs_on[1]

    @property
    def labels(self) -> tuple[str, ...]:
        return self._spec.head.labels

    @property
    def max_length(self) -> int:
        """The most tokens that the model reads at once, special tokens included."""
        return self._spec.max_length

    @property
    def info(self) -> dict[str, Any]:
        """Source, labels, licence, hash and verification report, ready for JSON."""
        return copy.deepcopy(self._info)

    def warmup(self) -> None:
        """Pay the costs of a first call now."""
        self._run([Row(*self.tokenizer.frame(self.tokenizer.ids("Café"), max_length=8))])

    def close(self) -> None:
        """Wait for running calls, then free the engine."""
        with self._idle:
            self._engine = None
            self._idle.wait_for(lambda: not self._running)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._info['source']!r} on {self.device}, {self.engine}>"

    def _run(
        self, rows: Sequence[Row], reduce: Callable[[Array], Array] | None = None
    ) -> list[Array]:
        with self._idle:
            engine = self._engine
            if engine is None:
                raise InputError("This model is closed. Load it again to use it.")
            self._running += 1
        try:
            return run_rows(lambda ids, type_ids: _checked(engine, ids, type_ids), rows, reduce)
        finally:
            with self._idle:
                self._running -= 1
                self._idle.notify_all()


def _checked(engine: Engine, ids: Ids, type_ids: Ids) -> Array:
    try:
        output = engine.run(ids, type_ids)
    except Exception as error:  # each engine has exceptions of its own
        raise DeviceError(f"{engine.name} failed: {error}. Try another engine.") from error
    if not np.isfinite(output).all():
        raise DeviceError(f"{engine.name} gave NaN or infinity. Try another engine.")
    return output


def as_batch(texts: Iterable[Item], name: str = "texts") -> list[Item]:
    """Refuse the iterables that would silently be read as something else."""
    if isinstance(texts, str | bytes | Mapping | Set) or not isinstance(texts, Iterable):
        raise InputError(
            f"{name} must be a list of strings, not {type(texts).__name__}. "
            "For one text, call the model itself."
        )
    return list(texts)


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, int | float | np.floating) or not 0 <= threshold <= 1:
        raise InputError("threshold must be a probability, from 0 to 1.")
