"""What Python shares with runtime/native/: the numbers of engine.h and program.h; its build."""

import zlib
from enum import IntEnum
from pathlib import Path

VERSION = 4
PROGRAM_VERSION = 1
# Android installs an app's library only under such a name. The dash keeps it from being a module.
ANDROID_LIBRARY = "libedgebert-kernels.so"


class Status(IntEnum):
    DONE, WAITING, HOST_FAILED, MALFORMED, TOO_WIDE, SATURATES, NOT_FINITE = range(7)


class Operation(IntEnum):
    LOOKUP, NORM, QUANTIZE, FIRST_TOKEN, MEAN_TOKEN, NEIGHBOURS = range(6)
    OUTPUT, MATMUL, ATTENTION, FOLDED_ATTENTION = range(6, 10)


KINDS = (
    "float32",
    "float16",
    "int16",
    "int8",
    "int8_twice",
    "int32",
    "int3",
    "int4",
    "int5",
    "int6",
)
ACTIVATIONS = (None, "gelu", "gelu_tanh", "gelu_rough", "relu", "silu", "tanh")


def source_checksum(folder: Path) -> int:
    """A library is built with that of its C sources, so that a stale build can be told."""
    sources = sorted(folder.rglob("*.[ch]"), key=Path.as_posix)
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))
