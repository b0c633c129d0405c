"""Remembering where normalized characters came from."""

from collections.abc import Iterable, Sequence
from typing import Protocol

# For each character of a normalized text, the index of one character of the user's text.
# It stays a range for as long as nothing has moved.
Origins = Sequence[int]
Span = tuple[int, int]


class Normalizer(Protocol):
    def apply(self, text: str) -> str:
        """The normalized text."""

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        """The normalized text, and the origins of its characters."""


def realign(origins: Origins, consumed: Iterable[int]) -> Origins:
    """Origins of output characters that each use up so many input characters.

    One that uses up none was inserted, and shares the origin of the last one used up:
    `realign([5, 6, 7, 8], [1, 0, 2, 1])` is `[5, 5, 6, 8]`.
    """
    moved = []
    position = 0
    for count in consumed:
        moved.append(origins[position if count else position - 1])
        position += count
    return moved
