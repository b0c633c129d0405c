"""Offsets as GUI toolkits and JavaScript count them."""

from collections.abc import Iterable


class Utf16Counter:
    """Gives a position of one text in UTF-16 units.

    It counts on from the last position, so a long text that is read in order is measured once.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = self._units = 0

    def __call__(self, position: int) -> int:
        if self._text.isascii():
            return position
        low, high = sorted((self._position, position))
        units = len(self._text[low:high].encode("utf-16-le", "surrogatepass")) // 2
        self._units += units if position >= self._position else -units
        self._position = position
        return self._units


def utf16_offsets(text: str, positions: Iterable[int]) -> dict[int, int]:
    """Each position in UTF-16 units."""
    count = Utf16Counter(text)
    return {position: count(position) for position in sorted(positions)}
