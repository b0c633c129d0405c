"""The options of a conversion. Light, so that the command line can read them without the extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.head import Head, Problem
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tasks.model import check_count
from edgebert_runtime.tasks.tagging.windows import check_unit


class Limits(NamedTuple):
    """How close to the float model a precision has to stay, by default."""

    min_agreement: float
    error_slack: float  # times int8's limit on the logits' error


MIN_AGREEMENT = 0.99
LIMITS = {
    "int8": Limits(MIN_AGREEMENT, 1),
    "int6": Limits(0.98, 1.5),
    "int5": Limits(0.97, 2),
    "int4": Limits(0.95, 3),
    "fp32": Limits(MIN_AGREEMENT, 1),
}
PRECISIONS = tuple(LIMITS)
PROBLEMS: tuple[Problem, ...] = get_args(Problem)
# The back ends that need a graph of their own. CPUs and OpenVINO's devices run every file.
TARGETS = ("coreml", "qnn", "webgpu")
EXPORT_FORMATS = ("onnx", "openvino")

Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The default `Progress`."""


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What file to make of a float model, and how faithful it has to be."""

    precision: str = "int8"
    min_agreement: float | None = None
    max_logit_error: float | None = None
    targets: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            known = ", ".join(PRECISIONS)
            raise InputError(
                f"{option('precision')} must be one of {known}, not {self.precision!r}."
            )
        if not 0 <= self.limits.min_agreement <= 1:
            raise InputError(f"{option('min_agreement')} is a fraction from 0 to 1, such as 0.99.")
        if self.max_logit_error is not None and not 0 <= self.max_logit_error < float("inf"):
            raise InputError(f"{option('max_logit_error')} must be a finite number from 0 up.")
        if not isinstance(self.targets, list | tuple):
            raise InputError('targets must be a list of names, such as ["qnn"].')
        if unknown := [name for name in self.targets if name not in TARGETS]:
            raise InputError(
                f"{option('targets')} must be one of {', '.join(TARGETS)}, not {unknown[0]!r}. "
                "CPUs and Intel's GPUs and NPUs need no target."
            )

    @property
    def limits(self) -> Limits:
        usual = LIMITS[self.precision]
        return (
            usual
            if self.min_agreement is None
            else usual._replace(min_agreement=self.min_agreement)
        )


def check_counts(least: int = 1, **counts: int | None) -> None:
    """Options by their keywords. None is an option that was not given."""
    for name, count in counts.items():
        if count is not None:
            check_count(count, option(name), least)


def check_share(name: str, value: float) -> None:
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InputError(f"{option(name)} is a fraction from 0 to 1, such as 0.9.")


def with_unit(head: Head, unit: str | None) -> Head:
    if unit is None:
        return head
    if "unit" not in TASKS[head.task].settings:
        raise InputError(f"{option('unit')} applies to taggers. Leave it out.")
    return head.with_usage(unit=check_unit(unit))
