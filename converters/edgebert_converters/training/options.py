"""The options of training. Light, so that the command line can read them without the extra."""

import math
from dataclasses import dataclass
from pathlib import Path

from edgebert_converters.options import FileOptions, check_counts
from edgebert_runtime.errors import InputError, option

DEFAULT_STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MINUTES = 30
BATCH_SIZES = (8, 32)  # the default lies between these: the longer the texts, the fewer
MIN_TEACHER_AGREEMENT = 0.8
DEVICES = ("auto", "cpu", "gpu")


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What to keep of an encoder. `None` keeps what it has."""

    layers: int | None = None
    heads: int | None = None
    feed_forward_size: int | None = None
    vocab_size: int | None = None
    max_length: int | None = None

    def __post_init__(self) -> None:
        check_counts(**vars(self))


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How to train. With both `minutes` and `epochs`, the first to run out ends the training."""

    minutes: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    held_out: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_counts(epochs=self.epochs, batch_size=self.batch_size)
        check_counts(seed=self.seed, held_out=self.held_out, least=0)
        for name in ("minutes", "learning_rate"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
                raise InputError(f"{option(name)} must be a number above 0.")

    @property
    def seconds(self) -> float:
        if self.minutes is None:
            return 60 * DEFAULT_MINUTES if self.epochs is None else math.inf
        return 60 * self.minutes


@dataclass(frozen=True, kw_only=True)
class Job:
    """What `train` and `distill` have in common."""

    output: Path
    shape: Shape
    schedule: Schedule
    file: FileOptions
    save_checkpoint: Path | None = None
    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise InputError(f"To train, {option('device')} must be one of {', '.join(DEVICES)}.")
        check_counts(threads=self.threads)
