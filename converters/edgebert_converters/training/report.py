"""What `train` and `distill` found."""

from dataclasses import asdict, dataclass
from typing import Any

from edgebert_converters.verify.report import Report


@dataclass(frozen=True, kw_only=True)
class TrainingReport:
    """Scores are those of the written file on held-out text, as `edgebert eval` gives them."""

    scores: dict[str, Any] | None  # None if no held-out text has a label
    held_out_texts: int
    training_texts: int
    epochs: float
    steps: int
    minutes: float
    trained_on: str
    layers: int
    vocab_size: int
    size_bytes: int
    notes: tuple[str, ...]
    conversion: Report  # the written file against the trained float model

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON."""
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class DistillationReport(TrainingReport):
    """Latencies are medians for one text on one thread; the teacher's is in float."""

    student: str
    agreement: float
    unlike_agreement: float | None  # on built-in texts; None if the teacher finds nothing in them
    measure: str  # what `agreement` is of: "label", "labels", "value" or "entity"
    label_agreement: dict[str, dict[str, float]]
    min_agreement: float
    teacher_scores: dict[str, Any] | None
    teacher_labelled_texts: int  # of `training_texts`
    augmented_texts: int  # beside `training_texts`
    speed_up: float
    latency_ms: float
    teacher_latency_ms: float
