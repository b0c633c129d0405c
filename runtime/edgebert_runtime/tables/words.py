"""The tables' encoding, which runtime/native/file/reader.c reads."""

import struct
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


class Words:
    """Little-endian 64-bit words. A blob is its length in bytes, then whole words of its bytes."""

    def __init__(self) -> None:
        self.content = bytearray()

    def numbers(self, *values: int) -> None:
        self.content += struct.pack(f"<{len(values)}Q", *values)

    def real(self, value: float) -> None:
        self.content += struct.pack("<d", value)

    def blob(self, content: bytes) -> None:
        self.numbers(len(content))
        self.content += content + bytes(-len(content) % 8)

    def array(self, values: ArrayLike, dtype: DTypeLike) -> None:
        self.blob(np.asarray(values, np.dtype(dtype).newbyteorder("<")).tobytes())

    def strings(self, *values: str) -> None:
        """UTF-8, with a zero byte after it."""
        for value in values:
            self.blob(value.encode(errors="replace") + b"\0")

    def choice(self, value: object, options: Iterable[object]) -> None:
        self.numbers(list(options).index(value))
