"""From repeated measurements to a figure and its 95% interval.

Calls in one process share its memory layout, the clock speed and whatever else is running, so
they agree with each other better than two runs do. An interval therefore has to cover the spread
between rounds, each a process of its own, as well as that between calls.
"""

import math
from collections.abc import Sequence

import numpy as np

from edgebert.benchmark.results import Estimate

_EACH_TAIL = 0.025
_NORMAL = 1.96
# Student's t, for 2 rounds and up. The last value errs on the wide side for any more.
_STUDENT = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14)


def fewest_samples(share: float) -> int:
    """With fewer, even the slowest sample is too likely to fall short of this percentile."""
    return math.ceil(math.log(_EACH_TAIL) / math.log(share))


def tail(rounds: Sequence[Sequence[float]], share: float) -> Estimate | None:
    """A high percentile, if there are enough samples to bound it from above."""
    return percentile(rounds, share) if sum(map(len, rounds)) >= fewest_samples(share) else None


def percentile(rounds: Sequence[Sequence[float]], share: float = 0.5) -> Estimate:
    ordered = np.sort(np.concatenate(rounds))
    value = float(np.quantile(ordered, share))
    if len(rounds) < 2:
        return Estimate(_rounded(value), None, None, len(ordered))
    factor = _factor_between([float(np.quantile(samples, share)) for samples in rounds])
    lowest, highest = _ranks_around(share, len(ordered))
    low, high = min(value / factor, ordered[lowest]), max(value * factor, ordered[highest])
    return Estimate(_rounded(value), _rounded(low), _rounded(high), len(ordered))


def median(values: Sequence[float | None]) -> Estimate | None:
    """Of one value a round. A counter that is absent or did not move gives no value."""
    rounds = [[value] for value in values if value]
    return percentile(rounds) if rounds else None


def _factor_between(values: Sequence[float]) -> float:
    """Student's interval on logarithms, since noise multiplies a time rather than adds to it."""
    student = _STUDENT[min(len(values) - 2, len(_STUDENT) - 1)]
    error = float(np.log(values).std(ddof=1)) / math.sqrt(len(values))
    return math.exp(min(student * error, math.log(1e6)))


def _ranks_around(share: float, count: int) -> tuple[int, int]:
    """How many samples fall below a percentile is binomial, whatever their distribution."""
    middle, reach = count * share, _NORMAL * math.sqrt(count * share * (1 - share))
    return max(math.floor(middle - reach) - 1, 0), min(math.ceil(middle + reach), count - 1)


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
