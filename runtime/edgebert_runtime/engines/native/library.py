"""Load the C library, and find the instruction sets that this processor has."""

import ctypes
import os
import sys
from contextlib import suppress
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from edgebert_runtime.engines.cores import sysctl
from edgebert_runtime.engines.native.interface import ANDROID_LIBRARY, VERSION, source_checksum
from edgebert_runtime.errors import DeviceError

SETS = ("avx512vnni", "avxvnni", "avx512", "avx2", "i8mm", "sdot", "neon", "portable")  # best first
# On iOS a library becomes a framework, and ctypes finds that through the file left in its place.
_SUFFIX = {"win32": "dll", "ios": "fwork"}.get(sys.platform, "so")
PATH = os.path.join(os.path.dirname(__file__), f"kernels.lib.{_SUFFIX}")
SOURCES = Path(__file__).parent.parent.parent.parent / "native" / "engine"  # only in a checkout

_PREFIX = "edgebert_engine_"
# Each function's result, then its arguments. A PYFUNCTYPE keeps the GIL, as it returns at once.
_FUNCTIONS = {
    "kernels": PYFUNCTYPE(c_void_p, c_char_p),
    "load": CFUNCTYPE(c_int, *[c_void_p] * 3, c_size_t, c_size_t, c_void_p, c_void_p),
    "width": PYFUNCTYPE(c_size_t, c_void_p),
    "per_text": PYFUNCTYPE(c_int, c_void_p),
    "job_bytes": PYFUNCTYPE(c_size_t, c_size_t, c_size_t),
    "prepare": PYFUNCTYPE(c_size_t, c_void_p, c_void_p, *[c_size_t] * 3, *[c_void_p] * 3),
    "start": PYFUNCTYPE(None, c_void_p, c_void_p, c_void_p),
    "run": CFUNCTYPE(c_int, c_void_p, c_size_t),
}

# The ways to ask for an ARM feature: Linux's auxiliary vector and its bit, Apple's name for it,
# and Windows' number.
_ARM_FEATURES = {
    "sdot": (16, 20, b"hw.optional.arm.FEAT_DotProd", 43),
    "i8mm": (26, 13, b"hw.optional.arm.FEAT_I8MM", 66),
}


@cache
def library() -> SimpleNamespace:
    """engine.h's functions, without their prefix."""
    try:
        loaded = _open()
    except OSError as error:
        raise DeviceError(
            f"Its library cannot be loaded ({error}). It is built when edgebert is installed: "
            "install it again with `pip install -v .` to see why that failed."
        ) from error
    _check_version(loaded)
    functions = {name: kind((_PREFIX + name, loaded)) for name, kind in _FUNCTIONS.items()}
    return SimpleNamespace(**functions)


def _open() -> ctypes.CDLL:
    """A phone's packager may have moved the library."""
    folder, places = os.path.dirname(PATH), []
    if sys.platform == "ios":  # Flet's marker has only the first part of the name
        places = [os.path.join(folder, "kernels.fwork")]
    elif hasattr(sys, "getandroidapilevel"):  # Flet puts it among the app's own libraries
        places = [os.path.join(folder, ANDROID_LIBRARY), ANDROID_LIBRARY]
    for place in places:
        with suppress(OSError):
            return ctypes.CDLL(place)
    return ctypes.CDLL(PATH)


def _check_version(loaded: ctypes.CDLL) -> None:
    """In a checkout, the library must also have been built from the sources that are there."""
    version = checksum = None
    with suppress(AttributeError):  # the first libraries had no such function
        version, checksum = divmod(PYFUNCTYPE(c_uint64)((_PREFIX + "version", loaded))(), 1 << 32)
    in_checkout = (SOURCES / "engine.h").exists()
    if version != VERSION or (in_checkout and checksum != source_checksum(SOURCES)):
        rebuild = "pip install -e ." if in_checkout else "pip install --force-reinstall ."
        raise DeviceError(
            f"Its library, {PATH}, was built from another version of edgebert. "
            f"In the edgebert folder, run: {rebuild}"
        )


def supported_sets() -> dict[str, int]:
    """The address of each instruction set's kernels, best first."""
    found = {name: library().kernels(name.encode()) for name in SETS}
    return {
        name: kernels
        for name, kernels in found.items()
        if kernels and (name not in _ARM_FEATURES or _has_arm_feature(*_ARM_FEATURES[name]))
    }


def wanted_sets() -> dict[str, int]:
    """The instruction sets to try, or the one that EDGEBERT_KERNELS forces."""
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
    if sys.platform in ("darwin", "ios"):
        return bool(sysctl(apple_name))
    system = ctypes.CDLL("libc.so" if hasattr(sys, "getandroidapilevel") else None)
    return hasattr(system, "getauxval") and bool(system.getauxval(ctypes.c_ulong(entry)) >> bit & 1)
