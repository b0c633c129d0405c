"""The records that `edgebert bench --json` prints. docs/commands.md lists their fields.

A field may be added, with a default. Any other change needs a new FORMAT_VERSION.
"""

from dataclasses import dataclass
from typing import NamedTuple

FORMAT = "edgebert-bench"
FORMAT_VERSION = 1

_WIDEST_MARGIN = 0.99


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval, which is unknown until a second round has run."""

    value: float
    low: float | None
    high: float | None
    samples: int

    def __post_init__(self) -> None:
        if (self.low is None) != (self.high is None):
            raise ValueError("has half an interval")
        if self.value <= 0:
            raise ValueError("is not above zero")
        if self.low is not None and not self.low <= self.value <= (self.high or 0):
            raise ValueError("lies outside its interval")

    @property
    def margin(self) -> float | None:
        """The longer side of the interval, as a share of the value."""
        if self.low is None or self.high is None:
            return None
        return max(self.high - self.value, self.value - self.low) / self.value

    @property
    def narrow_interval(self) -> tuple[float, float] | None:
        """The interval, unless there is none or it is about as wide as the figure itself."""
        if self.low is None or self.high is None or (self.margin or 0) > _WIDEST_MARGIN:
            return None
        return self.low, self.high


@dataclass(frozen=True)
class Latency:
    """One text a call, for the texts in one band of lengths."""

    up_to_tokens: int | None  # None holds the texts beyond the model's limit
    median_tokens: int
    p50_ms: Estimate
    p95_ms: Estimate | None
    p99_ms: Estimate | None
    tokenizer_share: float
    cpu_ms_per_text: Estimate | None
    millijoules_per_text: Estimate | None


@dataclass(frozen=True)
class Throughput:
    batch_size: int
    texts_per_second: Estimate
    tokenizer_share: float
    cpu_ms_per_text: Estimate | None
    millijoules_per_text: Estimate | None


class Setup(NamedTuple):
    device: str
    engine: str
    threads: int | None  # None is the engine's default

    def __str__(self) -> str:
        where = f"{self.device}, {self.engine}"
        if self.threads is None:
            return f"{where}, all cores" if self.device == "cpu" else where
        return f"{where}, {self.threads} thread{'s' * (self.threads != 1)}"


@dataclass(frozen=True)
class InSetup:
    """A record whose JSON starts with a setup's fields."""

    device: str
    engine: str
    threads: int | None

    @property
    def setup(self) -> Setup:
        return Setup(self.device, self.engine, self.threads)


@dataclass(frozen=True)
class Case(InSetup):
    """All that was measured of one model in one setup."""

    hardware: str
    emulated: bool
    rounds: int
    load_ms: Estimate
    first_answer_ms: Estimate
    peak_memory_mb: Estimate | None
    latency: tuple[Latency, ...]
    throughput: tuple[Throughput, ...]


@dataclass(frozen=True)
class Failure(InSetup):
    """A setup that is absent from the machine, or that cannot run a model."""

    reason: str


@dataclass(frozen=True)
class Texts:
    """Which texts were timed. They themselves stay out of the results, which get passed around."""

    file: str | None  # None for the built-in ones
    count: int
    pairs: bool
    hash: str


@dataclass(frozen=True)
class ModelFacts:
    name: str
    hash: str
    source: str | None
    task: str
    family: str
    layers: int
    precision: str
    labels: tuple[str, ...]
    max_length: int
    file_mb: float


@dataclass(frozen=True)
class ModelResults:
    model: ModelFacts
    texts: Texts
    cases: tuple[Case, ...]
    failures: tuple[Failure, ...]


@dataclass(frozen=True)
class Machine:
    processor: str
    architecture: str
    instructions: tuple[str, ...]
    cores: int
    usable_cores: int
    memory_mb: float | None
    system: str
    versions: dict[str, str]
    no_energy_reason: str | None


@dataclass(frozen=True)
class Results:
    started: str
    seconds_per_model: float
    machine: Machine
    absent: tuple[Failure, ...]
    models: tuple[ModelResults, ...]
