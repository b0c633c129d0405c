"""The self-test: a file's `known_answers` hold what the float model said to a short input."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.spec import Array

_VALUES_KEPT = 128

RunRows = Callable[[Sequence[Row]], list[Array]]


class WrongAnswersError(DeviceError):
    """An engine runs, and cannot be trusted."""


def excerpt(output: Array) -> Array:
    """The part of an output that is stored: values spread evenly over all of it."""
    return output.ravel()[excerpt_places(output.size)]


def excerpt_places(size: int) -> Array:
    return np.linspace(0, size - 1, min(size, _VALUES_KEPT), dtype=int)


def error_of(output: Array, known: Mapping[str, Any]) -> float:
    return float(np.sqrt(np.mean(np.square(excerpt(output) - known["output"]))))


def self_test(run: RunRows, known_answers: Sequence[Mapping[str, Any]]) -> None:
    with suppress(NotFiniteError):
        if all(
            error_of(run([Row(known["ids"], known["type_ids"])])[0], known) <= known["tolerance"]
            for known in known_answers
        ):
            return
    raise WrongAnswersError(
        "It fails the self-test: it does not give this model's known answers on this machine, so "
        "its results would be wrong. Try another device or engine, or another version of it."
    )
