"""Load the C library, and find the instruction sets that this processor has."""

import ctypes
import os
import sys
from functools import cache

from edgebert_runtime.engines.native.interface import FUNCTIONS
from edgebert_runtime.errors import DeviceError

SETS = ("avx512vnni", "avxvnni", "avx512", "avx2", "i8mm", "sdot", "neon", "portable")  # best first
# On iOS a library becomes a framework, and ctypes finds that through the file left in its place.
_SUFFIX = {"win32": "dll", "ios": "fwork"}.get(sys.platform, "so")
PATH = os.path.join(os.path.dirname(__file__), f"kernels.lib.{_SUFFIX}")

# The ways to ask for an ARM feature: Linux's auxiliary vector and its bit, Apple's name for it,
# and Windows' number. Windows tells of i8mm only together with SVE.
_ARM_FEATURES = {
    "sdot": (16, 20, b"hw.optional.arm.FEAT_DotProd", 43),
    "i8mm": (26, 13, b"hw.optional.arm.FEAT_I8MM", 57),
}


@cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(PATH)
    except OSError as error:
        raise DeviceError(
            f"Its library cannot be loaded ({error}). It is built when edgebert is installed: "
            "install it again with `pip install -v .` to see why that failed."
        ) from error
    for name, (result, *arguments) in FUNCTIONS.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def supported_sets() -> dict[str, int]:
    """The address of each set's kernels, best first."""
    found = {name: library().edgebert_kernels(name.encode()) for name in SETS}
    return {
        name: kernels
        for name, kernels in found.items()
        if kernels and (name not in _ARM_FEATURES or _has_arm_feature(*_ARM_FEATURES[name]))
    }


def wanted_sets() -> dict[str, int]:
    """The sets to try, or the one that EDGEBERT_KERNELS forces."""
    supported, forced = supported_sets(), os.environ.get("EDGEBERT_KERNELS")
    if forced and forced not in supported:
        raise DeviceError(
            f"EDGEBERT_KERNELS is {forced!r}, and this processor runs {', '.join(supported)}. "
            "Name one of those, or unset it."
        )
    if forced:
        return {forced: supported[forced]}
    # If the vector kernels all fail, another engine serves better than plain C.
    return {name: kernels for name, kernels in supported.items() if name != "portable"} or supported


def _has_arm_feature(entry: int, bit: int, apple_name: bytes, windows_number: int) -> bool:
    if sys.platform == "win32":
        return bool(ctypes.WinDLL("kernel32").IsProcessorFeaturePresent(windows_number))
    system = ctypes.CDLL("libc.so" if hasattr(sys, "getandroidapilevel") else None)
    if hasattr(system, "sysctlbyname"):
        present, size = ctypes.c_int(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
        nothing = None, ctypes.c_size_t(0)
        system.sysctlbyname(apple_name, ctypes.byref(present), ctypes.byref(size), *nothing)
        return bool(present.value)
    return hasattr(system, "getauxval") and bool(system.getauxval(ctypes.c_ulong(entry)) >> bit & 1)
