"""A bounded cache that is a plain dict lookup on a hit, so `str.translate` can use it too."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key", int, str)
Value = TypeVar("Value")

MOST_ENTRIES = 16_384
LONGEST_KEY = 40


class Memo(dict[Key, Value]):
    """Threads share it without a lock: at worst, two of them compute the same value."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute: Callable[[Key], Value] = compute

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if isinstance(key, int) or len(key) <= LONGEST_KEY:
            # Starting afresh costs less than tracking use: frequent keys are back at once.
            if len(self) >= MOST_ENTRIES:
                self.clear()
            self[key] = value
        return value
