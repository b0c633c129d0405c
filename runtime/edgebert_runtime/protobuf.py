"""Just enough of protobuf's wire format to spare the runtime that library."""

from collections.abc import Iterator
from typing import NamedTuple

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5


class Field(NamedTuple):
    number: int
    value: bytes  # undecoded, without its length


def fields(message: bytes) -> Iterator[Field]:
    end = 0
    while end < len(message):
        key, start = varint(message, end)
        wire_type = key & 7
        if wire_type == _VARINT:
            _, end = varint(message, start)
        elif wire_type == _SIZED:
            size, start = varint(message, start)
            end = start + size
        elif wire_type in (_FIXED32, _FIXED64):
            end = start + (4 if wire_type == _FIXED32 else 8)
        else:
            raise ValueError("it is in another format")
        if end > len(message):
            raise ValueError("it is cut short")
        yield Field(key >> 3, message[start:end])


def varint(message: bytes, start: int) -> tuple[int, int]:
    """A number stored seven bits to the byte, and where it ends."""
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("it is cut short")
