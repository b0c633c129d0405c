"""Compile the kernels. As a script, it builds them in place for this machine."""

import os
import platform
import runpy
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = "edgebert_runtime/engines/native"
IN_PLACE = HERE.parent / PACKAGE
INTERFACE = runpy.run_path(str(IN_PLACE / "interface.py"))
ENGINE = HERE / "engine"
CHECKSUM = INTERFACE["source_checksum"](ENGINE)

# A wheel's platform tag, and zig's name for it.
TARGETS = {
    "manylinux_2_17_x86_64.musllinux_1_1_x86_64": "x86_64-linux-none",
    "manylinux_2_17_aarch64.musllinux_1_1_aarch64": "aarch64-linux-none",
    "win_amd64": "x86_64-windows-gnu",
    "win_arm64": "aarch64-windows-gnu",
    "macosx_11_0_x86_64": "x86_64-macos.11.0",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
    "android_24_arm64_v8a": "aarch64-linux-none",  # the Android target calls a library for atomics
    "android_24_x86_64": "x86_64-linux-android",
    "ios_13_0_arm64_iphoneos": "aarch64-ios.13.0",
    "ios_13_0_arm64_iphonesimulator": "aarch64-ios.13.0-simulator",
}
# Fusing is left to the source, so that a row's result cannot depend on the tile that it is in.
FLAGS = (
    *("-std=gnu11", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing"),
    *("-ffreestanding", "-fno-stack-protector", "-fPIC", "-fvisibility=hidden", "-Wall", "-Wextra"),
)
ALONE = ("-DENGINE_ALONE", f"-DSOURCE_CHECKSUM={CHECKSUM}U")


def sources() -> list[str]:
    return sorted(map(str, [ENGINE / "all.c", *ENGINE.glob("sets/*.c")]))


def library_name(target: str) -> str:
    """The extra dot keeps Python from taking it for a module."""
    return "kernels.lib.dll" if "windows" in target else "kernels.lib.so"


def this_target() -> str:
    """This Python's, which under emulation is not the machine's."""
    system = {"win32": "windows-gnu", "darwin": "macos.11.0", "linux": "linux-none"}
    machine = sysconfig.get_platform()[4:] if sys.platform == "win32" else platform.machine()
    processor = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    if sys.maxsize < 1 << 32 or sys.byteorder != "little" or sys.platform not in system:
        raise OSError(f"the kernels are not made for {sysconfig.get_platform()}")
    return f"{processor}-{system[sys.platform]}"


def this_tag() -> str:
    """On a Mac, Python's own platform may be universal, or a release that is no wheel's tag."""
    if sys.platform == "darwin":
        return next(tag for tag, target in TARGETS.items() if target == this_target())
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


def build(target: str, folder: Path, flags: Sequence[str] = ()) -> Path:
    name = library_name(target)
    # Android shares Linux's build, and keeps one register for itself.
    processor = "baseline+reserve_x18" if target == "aarch64-linux-none" else "baseline"
    command = [sys.executable, "-m", "ziglang", "cc", "-target", target, f"-mcpu={processor}"]
    linking = ["-shared", "-nostdlib", "-s", "-o", name]
    if "linux" in target:  # Android's pages may be 16 kB
        linking += ["-Wl,-z,defs", "-Wl,-z,max-page-size=16384"]
    # Zig's own cache is in the home folder, which a build may not be allowed to write.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        variables = {**os.environ, "ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        command += [*FLAGS, *ALONE, *flags, *sources(), *linking]
        subprocess.run(command, check=True, cwd=scratch, env=variables)
        return Path(scratch, name).replace(folder / name)  # a running process keeps the old one


if __name__ == "__main__":
    if sys.argv[1:] == ["--platforms"]:
        print(*TARGETS)
    else:
        build(this_target(), IN_PLACE, ["-Werror", *sys.argv[1:]])
