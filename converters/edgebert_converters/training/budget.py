"""The clock that `--minutes` is measured on."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds  # infinite when only epochs bound the run
        self._start = monotonic()

    @property
    def limited(self) -> bool:
        return math.isfinite(self.seconds)

    @property
    def spent(self) -> float:
        return monotonic() - self._start

    @spent.setter
    def spent(self, seconds: float) -> None:
        self._start = monotonic() - seconds

    def deadline(self, share: float) -> float:
        """What `spent` will read once a further share of the whole has gone."""
        return self.spent + share * self.seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For downloads, which would otherwise let a slow network eat the training time."""
        spent = self.spent
        try:
            yield
        finally:
            self.spent = spent


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
