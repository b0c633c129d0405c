"""Compile and link the C library for any system, with zig."""

import os
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RUNTIME = ROOT / "runtime"
NATIVE = RUNTIME / "native"
VERSION: str = runpy.run_path(str(RUNTIME / "edgebert_runtime" / "version.py"))["__version__"]
_BUILD = runpy.run_path(str(NATIVE / "build.py"))
# It keeps each object, so packages share the engine's. Windows' C library takes minutes at first.
_CACHE = ROOT / "build" / "zig"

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
    "ios-simulator-x86_64": "x86_64-ios.13.0-simulator",
}
# The builds for glibc load under musl too.
DESKTOPS = tuple(
    f"{name}-{cpu}" for name in ("linux", "windows", "macos") for cpu in ("x86_64", "arm64")
)
ENGINE = [Path(path) for path in _BUILD["sources"]()]
LIBRARY = [NATIVE / "edgebert.c", *sorted(NATIVE.glob("system/*.c"))]
BRIDGED = [NATIVE / "bridge" / "all.c", *LIBRARY[1:]]  # the library, for JavaScript and Java
_MEMORY_FUNCTIONS = ("memcpy", "memmove", "memset", "bzero")  # which compilers call by themselves


def this_system() -> str:
    processor, system = _BUILD["this_target"]().replace(".", "-").split("-")[:2]
    is_musl = any(Path("/lib").glob("ld-musl-*")) and not any(Path("/").glob("lib*/ld-linux*"))
    return f"{system}{'-musl' if is_musl else ''}-{processor.replace('aarch64', 'arm64')}"


def run(*command: object, folder: Path = ROOT) -> None:
    cache = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(_CACHE))
    subprocess.run(list(map(str, command)), check=True, cwd=folder, env={**cache, **os.environ})


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Where to build a file or a folder, with room beside it. It appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name).absolute()
        yield draft
        if path.is_dir():
            path.rename(Path(scratch, "earlier"))
        draft.replace(path)


class Compiler:
    """It works in `folder`. For the system "wasm", `features` are its instructions."""

    def __init__(self, system: str, folder: Path, features: str = "") -> None:
        self.system, self._folder = system, folder
        self._has_sdk = not system.startswith(("android", "ios"))
        # Android keeps one register for itself.
        processor = "baseline+reserve_x18" if system == "android-arm64" else "baseline"
        if system == "wasm":
            self._cc = ["cc", "-target", "wasm32-freestanding", f"-mcpu=mvp+{features}"]
        else:
            self._cc = ["cc", "-target", SYSTEMS[system], f"-mcpu={processor}"]

    def _zig(self, *arguments: object) -> None:
        run(sys.executable, "-m", "ziglang", *arguments, folder=self._folder)

    def objects(self, paths: Sequence[Path], *flags: str) -> list[Path]:
        flags += (*_BUILD["FLAGS"], "-Werror", "-g0", "-ffunction-sections", "-fdata-sections")
        flags += () if self._has_sdk else ("-DEDGEBERT_NO_SDK",)
        flags += ("-fno-PIC",) if self.system == "wasm" else ()

        def compiled(path: Path) -> Path:
            made = Path(tempfile.mkdtemp(dir=self._folder), f"{path.stem}.o")
            # All but the engine takes little of the time, and a third less room this way.
            level = [] if path in ENGINE else ["-Os"]
            self._zig(*self._cc, *flags, *level, "-c", path, "-o", made)
            return made

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(compiled, paths))

    def static(self, output: Path) -> Path:
        self._zig("ar", "rcs", output, *self.objects([*ENGINE, *LIBRARY]))
        return output

    def link(self, output: Path, *arguments: object) -> Path:
        self._zig(*self._cc, "-s", *arguments, "-o", output)
        return output

    def shared(self, name: str, objects: Sequence[Path], *flags: str) -> Path:
        """A library of those and the engine, under this system's form of the name."""
        inputs: list[object] = ["-shared", *self.objects(ENGINE), *objects, *flags]
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        if self.system.startswith("windows"):
            return self.link(
                folder / f"{name}.dll", *inputs, f"-Wl,--out-implib,{folder / name}.lib"
            )
        inputs += [] if self._has_sdk else ["-nostdlib", self._stub()]
        if self.system.startswith(("macos", "ios")):
            file = f"lib{name}.dylib"
            return self.link(folder / file, *inputs, f"-Wl,-install_name,@rpath/{file}")
        pages = "-Wl,-z,max-page-size=16384,--gc-sections"  # as on Android
        return self.link(
            folder / f"lib{name}.so", f"-Wl,-soname,lib{name}.so,-z,defs", pages, *inputs
        )

    def _stub(self) -> Path:
        """A phone's C library, as far as the linker must know it: its name and its functions'."""
        header = (NATIVE / "system" / "libc.h").read_text()
        declared = re.findall(r"^\w[\w *]*?(\w+)\(", header, re.M)
        source = "".join(f"void {name}(void) {{}}\n" for name in [*declared, *_MEMORY_FUNCTIONS])
        stub, name = self._folder / "libc.so", "-Wl,-soname,libc.so"
        if self.system.startswith("ios"):
            source += 'void bind(void) __asm__("dyld_stub_binder");\nvoid bind(void) {}\n'
            # Zig brings a libSystem with no functions for iOS, and uses this one only if its
            # file's name sorts first.
            stub, name = self._folder / "libA.dylib", "-Wl,-install_name,/usr/lib/libSystem.B.dylib"
        (path := self._folder / "stub.c").write_text(source)
        flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-w", "-shared", "-nostdlib"]
        self._zig(*self._cc, *flags, path, name, "-o", stub)
        return stub
