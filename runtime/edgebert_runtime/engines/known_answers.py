"""A model file's known answers: what the float model said to a short input."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edgebert_runtime.batching import Run
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.spec import Array

_VALUES_KEPT = 128


class WrongAnswersError(DeviceError):
    """An engine runs, and cannot be trusted."""


def excerpt(output: Array) -> Array:
    """The part of an output that is stored: values spread evenly over all of it."""
    flat = output.ravel()
    return flat[np.linspace(0, len(flat) - 1, min(len(flat), _VALUES_KEPT), dtype=int)]


def error_on(run: Run, known: Mapping[str, Any]) -> float:
    output = run(np.array([known["ids"]], np.int64), np.array([known["type_ids"]], np.int64))
    return float(np.sqrt(np.mean(np.square(excerpt(output) - known["output"]))))


def reproduces(run: Run, known_answers: Sequence[Mapping[str, Any]]) -> bool:
    return all(error_on(run, known) <= known["tolerance"] for known in known_answers)


def prove(run: Run, known_answers: Sequence[Mapping[str, Any]]) -> None:
    if not reproduces(run, known_answers):
        raise WrongAnswersError(
            "It does not reproduce this model's known answers on this machine, so its results "
            "would be wrong. Try another device or engine, or another version of it."
        )
