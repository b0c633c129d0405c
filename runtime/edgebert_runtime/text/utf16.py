"""Offsets as GUI toolkits and JavaScript count them."""

from collections.abc import Iterable


def utf16_offsets(text: str, positions: Iterable[int]) -> dict[int, int]:
    """Each position in UTF-16 units. A long text is measured only once."""
    offsets, previous, units = {}, 0, 0
    for position in sorted(positions):
        units += len(text[previous:position].encode("utf-16-le", "surrogatepass")) // 2
        offsets[position], previous = units, position
    return offsets
