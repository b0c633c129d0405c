"""int8 weights that are stored in three to six bits. runtime/native/engine/packed.c reads them too.

A row is cut into groups of 64 weights. It holds one byte for each group's scale, and then each
group's codes, as one 64-bit word for each of their bits. docs/file-format.md has the details.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

GROUP = 64
BITS = {f"int{bits}": bits for bits in (3, 4, 5, 6)}  # by a tensor's type in the manifest
_LOW_BITS = np.uint64(0x0101010101010101)
_WEIGHTS_AT_ONCE = 1 << 17  # which stay in the cache


class Packed(NamedTuple):
    bits: int
    columns: int
    rows: NDArray[np.uint8]  # [rows, row_bytes]

    def widened(self) -> NDArray[np.int8]:
        wide = np.empty((len(self.rows), self.columns), np.int8)
        groups, step = groups_in(self.columns), _WEIGHTS_AT_ONCE // self.columns + 1
        for first in range(0, len(wide), step):
            rows = self.rows[first : first + step]
            planes = rows[:, groups:].copy().view("<u8").reshape(-1, self.bits).T
            codes = np.zeros((8, planes.shape[1]), "<u8")
            for bit, plane in enumerate(planes):
                for word in range(8):
                    codes[word] |= (plane >> np.uint64(word) & _LOW_BITS) << np.uint64(bit)
            found = values(
                self.bits, codes.T.copy().view(np.uint8), rows[:, :groups].reshape(-1, 1)
            )
            wide[first : first + step] = found.reshape(len(rows), -1)[:, : self.columns]
        return wide


def groups_in(columns: int) -> int:
    return -(-columns // GROUP)


def row_bytes(bits: int, columns: int) -> int:
    return groups_in(columns) * (1 + bits * GROUP // 8)


def values(bits: int, codes: NDArray[Any], scales: NDArray[Any]) -> NDArray[np.int16]:
    """The levels lie closer together near zero, where most weights are. All of it fits int16."""
    even = (2 * codes.astype(np.int16) + 1 - (1 << bits)) << (6 - bits)
    level = (even * (80 + (3 * even * even >> 8)) + 32) >> 6
    found: NDArray[np.int16] = (level * scales.astype(np.int16) + 128) >> 8
    return found


def pack(bits: int, columns: int, codes: NDArray[np.uint8], scales: NDArray[np.uint8]) -> Packed:
    """`codes` is [rows, groups, 64], and `scales` [rows, groups]."""
    words = codes.view("<u8")
    planes = np.zeros((*scales.shape, bits), "<u8")
    for bit in range(bits):
        for word in range(8):
            planes[..., bit] |= (words[..., word] >> np.uint64(bit) & _LOW_BITS) << np.uint64(word)
    return Packed(
        bits, columns, np.hstack([scales, planes.view(np.uint8).reshape(len(scales), -1)])
    )
