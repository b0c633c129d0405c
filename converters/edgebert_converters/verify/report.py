"""What a conversion found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from edgebert_converters.verify.compare import Comparison

# Timings would make two conversions differ, and the user's texts do not belong in a shipped file.
_NOT_STORED = ("size_bytes", "speed_up", "latency_ms", "float_latency_ms", "changed")


@dataclass(frozen=True)
class KindResult:
    """How one unusual kind of text fared, on the engine that did worst on it."""

    kind: str  # "very short", "very long" or "upper-case"
    texts: int
    agreement: float
    min_agreement: float
    logit_error: float
    logit_error_limit: float


@dataclass(frozen=True, kw_only=True)
class Report(Comparison):
    """The comparison of the engine that did worst on ordinary texts, and the facts around it."""

    min_agreement: float
    precision: str
    raised: dict[str, str]  # matrices kept above int8, and their precisions
    texts: int
    text_source: str
    engines: dict[str, dict[str, float]]
    targets: dict[str, dict[str, float]]  # what each target's graph reached, and had to
    notes: tuple[str, ...]
    float_size_bytes: int
    size_bytes: int
    speed_up: float
    latency_ms: float
    float_latency_ms: float
    kinds: tuple[KindResult, ...] = ()
    # Under int8: the bits of each quantized matrix and table, and their mean for a weight.
    bits: dict[str, int] = field(default_factory=dict)
    average_bits: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON."""
        return asdict(self)


def stored_part(report: Report) -> dict[str, Any]:
    return {key: value for key, value in report.to_dict().items() if key not in _NOT_STORED}
