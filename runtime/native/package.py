"""Build the C library for each system, or the example program for this one.

python runtime/native/package.py [SYSTEM ...]    into dist/; by default, for every system
python runtime/native/package.py --example       build/edgebert-c
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = runpy.run_path(str(HERE / "build.py"))
VERSION = runpy.run_path(str(HERE.parent / "edgebert_runtime" / "version.py"))["__version__"]
CACHE = ROOT / "build" / "zig"  # zig takes minutes to build Windows' C library the first time
EXAMPLE = ROOT / "examples" / "c" / "main.c"

# Each system, and zig's name for it.
SYSTEMS = {
    "linux-x86_64": "x86_64-linux-gnu.2.17",
    "linux-arm64": "aarch64-linux-gnu.2.17",
    "linux-musl-x86_64": "x86_64-linux-musl",
    "linux-musl-arm64": "aarch64-linux-musl",
    "windows-x86_64": "x86_64-windows-gnu",
    "windows-arm64": "aarch64-windows-gnu",
    "macos-x86_64": "x86_64-macos.11.0",
    "macos-arm64": "aarch64-macos.11.0",
    "android-arm64": "aarch64-linux-none",
    "android-x86_64": "x86_64-linux-android",
    "ios-arm64": "aarch64-ios.13.0",
    "ios-simulator-arm64": "aarch64-ios.13.0-simulator",
}
_MEMORY_FUNCTIONS = ("memcpy", "memmove", "memset", "bzero")  # which compilers call by themselves


def sources() -> list[str]:
    return [*BUILD["sources"](), *map(str, [HERE / "edgebert.c", *sorted(HERE.glob("system/*.c"))])]


class Compiler:
    """It works in `folder`."""

    def __init__(self, system: str, folder: Path) -> None:
        self.system, self._folder = system, folder
        self._has_sdk = not system.startswith(("android", "ios"))
        # Android keeps one register for itself.
        processor = "baseline+reserve_x18" if system == "android-arm64" else "baseline"
        self._cc = ["cc", "-target", SYSTEMS[system], f"-mcpu={processor}"]

    def zig(self, *arguments: object) -> None:
        cache = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(CACHE))
        command = [sys.executable, "-m", "ziglang", *map(str, arguments)]
        subprocess.run(command, check=True, cwd=self._folder, env={**cache, **os.environ})

    def objects(self, paths: Sequence[str], *flags: str) -> list[Path]:
        flags += (
            *BUILD["FLAGS"],
            "-Werror",
            "-g0",
            "-ffunction-sections",
            "-fdata-sections",
            *([] if self._has_sdk else ["-DEDGEBERT_NO_SDK"]),
        )

        def compiled(path: str) -> Path:
            made = Path(tempfile.mkdtemp(dir=self._folder), f"{Path(path).stem}.o")
            # All but the engine takes little of the time, and a third less room this way.
            level = [] if path in BUILD["sources"]() else ["-Os"]
            self.zig(*self._cc, *flags, *level, "-c", path, "-o", made)
            return made

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(compiled, paths))

    def libraries(self, folder: Path) -> None:
        """Only the shared one exports its functions, so their files are compiled twice."""
        engine, own = self.objects(BUILD["sources"]()), sources()[len(BUILD["sources"]()) :]
        self.zig("ar", "rcs", folder / "libedgebert.a", *engine, *self.objects(own))
        objects = [*engine, *self.objects(own, "-DEDGEBERT_SHARED")]
        self.zig(*self._cc, "-shared", "-s", *objects, *self._linking(folder))

    def example(self, output: Path) -> None:
        linking = ["-lshell32"] if self.system.startswith("windows") else []
        program = ["-O2", "-Wall", "-Wextra", "-Werror", "-s", f"-I{HERE / 'include'}", EXAMPLE]
        self.zig(*self._cc, *program, *self.objects(sources()), *linking, "-o", output)

    def _linking(self, folder: Path) -> list[object]:
        if self.system.startswith("windows"):
            return ["-o", folder / "edgebert.dll", f"-Wl,--out-implib,{folder / 'edgebert.lib'}"]
        stub = [] if self._has_sdk else ["-nostdlib", self._stub()]
        if self.system.startswith(("macos", "ios")):
            name = "libedgebert.dylib"
            return [*stub, "-o", folder / name, f"-Wl,-install_name,@rpath/{name}"]
        pages = "-Wl,-z,max-page-size=16384,--gc-sections"  # as on Android
        return [*stub, "-o", folder / "libedgebert.so", "-Wl,-soname,libedgebert.so,-z,defs", pages]

    def _stub(self) -> Path:
        """A phone's C library, as far as the linker must know it: its name and its functions'."""
        declared = re.findall(r"^\w[\w *]*?(\w+)\(", (HERE / "system" / "libc.h").read_text(), re.M)
        source = "".join(f"void {name}(void) {{}}\n" for name in [*declared, *_MEMORY_FUNCTIONS])
        stub, name = self._folder / "libc.so", "-Wl,-soname,libc.so"
        if self.system.startswith("ios"):
            source += 'void bind(void) __asm__("dyld_stub_binder");\nvoid bind(void) {}\n'
            # Zig brings a libSystem with no functions for iOS, and uses this one only if its
            # file's name sorts first.
            stub, name = self._folder / "libA.dylib", "-Wl,-install_name,/usr/lib/libSystem.B.dylib"
        (path := self._folder / "stub.c").write_text(source)
        flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-w", "-shared", "-nostdlib"]
        self.zig(*self._cc, *flags, path, name, "-o", stub)
        return stub


def package(system: str, parent: Path) -> Path:
    """A folder with the header, the licence and the libraries. It appears whole or not at all."""
    folder = parent / f"edgebert-{VERSION}-{system}"
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        draft = Path(scratch, "draft")
        shutil.copytree(HERE / "include", draft / "include")
        shutil.copy(ROOT / "LICENSE", draft)
        (draft / "lib").mkdir()
        Compiler(system, Path(scratch)).libraries(draft / "lib")
        shutil.rmtree(folder, ignore_errors=True)
        return draft.rename(folder)


def this_system() -> str:
    processor, system = BUILD["this_target"]().replace(".", "-").split("-")[:2]
    is_musl = any(Path("/lib").glob("ld-musl-*")) and not any(Path("/").glob("lib*/ld-linux*"))
    return f"{system}{'-musl' if is_musl else ''}-{processor.replace('aarch64', 'arm64')}"


def build_example(system: str, folder: Path) -> Path:
    output = folder / ("edgebert-c.exe" if system.startswith("windows") else "edgebert-c")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        Compiler(system, Path(scratch)).example(output)
    return output


if __name__ == "__main__":
    if sys.argv[1:] == ["--example"]:
        print(build_example(this_system(), ROOT / "build"))
    elif unknown := set(sys.argv[1:]) - set(SYSTEMS):
        sys.exit(f"There is no system {min(unknown)!r}. There are: {', '.join(SYSTEMS)}.")
    else:
        for name in sys.argv[1:] or SYSTEMS:
            print(package(name, ROOT / "dist"))
