"""The Swift package, with an xcframework for Apple's systems and static libraries for Linux."""

import plistlib
import shutil
import struct
from collections.abc import Collection, Mapping
from pathlib import Path

from tools.packages.compiler import NATIVE, ROOT, RUNTIME, Compiler, drafting

# Each platform of an xcframework, and its variant.
_PLATFORMS = {"ios": ("ios", None), "ios-simulator": ("ios", "simulator"), "macos": ("macos", None)}
_PROCESSORS = {"arm64": (0x0100000C, 0), "x86_64": (0x01000007, 3)}  # Mach-O's type and subtype
_LIBRARY = "libEdgeBertCore.a"


def _universal(archives: Mapping[str, bytes]) -> bytes:
    """One file for several processors, as Apple's lipo makes it."""
    header, body = struct.pack(">2I", 0xCAFEBABE, len(archives)), b""
    for processor, archive in archives.items():
        start = 8 + 20 * len(archives) + len(body)
        body += bytes(-start % 8) + archive
        header += struct.pack(">5I", *_PROCESSORS[processor], start + -start % 8, len(archive), 3)
    return header + body


def _xcframework(folder: Path, systems: Collection[str], scratch: Path) -> None:
    libraries = []
    for name, (platform, variant) in _PLATFORMS.items():
        archives = {
            processor: Compiler(system, scratch).static(scratch / f"{system}.a").read_bytes()
            for processor in _PROCESSORS
            if (system := f"{name}-{processor}") in systems
        }
        if not archives:
            continue
        identifier = "-".join(filter(None, (platform, "_".join(archives), variant)))
        shutil.copytree(NATIVE / "include", folder / identifier / "Headers")
        (folder / identifier / _LIBRARY).write_bytes(_universal(archives))
        libraries.append(
            {
                "LibraryIdentifier": identifier,
                "LibraryPath": _LIBRARY,
                "HeadersPath": "Headers",
                "SupportedArchitectures": list(archives),
                "SupportedPlatform": platform,
                **({"SupportedPlatformVariant": variant} if variant else {}),
            }
        )
    if libraries:
        facts = {"CFBundlePackageType": "XFWK", "XCFrameworkFormatVersion": "1.0"}
        (folder / "Info.plist").write_bytes(
            plistlib.dumps({**facts, "AvailableLibraries": libraries})
        )


def package(parent: Path, systems: Collection[str]) -> Path:
    """Swift knows a package by its folder's name, so that has no version."""
    path = parent / "EdgeBert"
    with drafting(path) as draft:
        shutil.copytree(RUNTIME / "swift", draft, ignore=shutil.ignore_patterns(".*"))
        shutil.copy(ROOT / "LICENSE", draft)
        shutil.copy(NATIVE / "include" / "edgebert.h", draft / "Sources" / "CEdgeBert")
        _xcframework(draft / "EdgeBertCore.xcframework", systems, draft.parent)
        for system in {"linux-x86_64", "linux-arm64"} & set(systems):
            (folder := draft / "Libraries" / system).mkdir(parents=True)
            Compiler(system, draft.parent).static(folder / "libedgebert.a")
    return path
