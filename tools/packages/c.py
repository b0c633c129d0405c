"""The C library's folder for each system, and its example."""

import shutil
from pathlib import Path

from tools.packages.compiler import ENGINE, LIBRARY, NATIVE, ROOT, VERSION, Compiler, drafting

EXAMPLE = ROOT / "examples" / "c" / "main.c"


def package(system: str, parent: Path) -> Path:
    """The header, the licence and the libraries."""
    path = parent / f"edgebert-{VERSION}-{system}"
    with drafting(path) as draft:
        compiler = Compiler(system, draft.parent)
        shutil.copytree(NATIVE / "include", draft / "include")
        shutil.copy(ROOT / "LICENSE", draft)
        # Only the shared one exports its functions, so their files are compiled twice.
        shared = compiler.shared("edgebert", compiler.objects(LIBRARY, "-DEDGEBERT_SHARED"))
        shared.parent.rename(draft / "lib")
        compiler.static(draft / "lib" / "libedgebert.a")
        (draft / "lib").chmod(draft.stat().st_mode)
    return path


def example(system: str, parent: Path) -> Path:
    is_windows = system.startswith("windows")
    path = parent / ("edgebert-c.exe" if is_windows else "edgebert-c")
    with drafting(path) as draft:
        compiler = Compiler(system, draft.parent)
        program = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{NATIVE / 'include'}", EXAMPLE]
        libraries = ["-lshell32"] if is_windows else []
        compiler.link(draft, *program, *compiler.objects([*ENGINE, *LIBRARY]), *libraries)
    return path
