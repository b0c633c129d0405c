"""The npm package: TypeScript's output, two WebAssembly modules, and an addon for each desktop."""

import json
import shutil
from collections.abc import Collection
from pathlib import Path

from tools.packages.compiler import (
    BRIDGED,
    DESKTOPS,
    ENGINE,
    ROOT,
    RUNTIME,
    VERSION,
    Compiler,
    drafting,
    run,
)

SOURCE = RUNTIME / "js"
# Every browser that has SIMD has the other three.
_PLAIN = "simd128+bulk_memory+nontrapping_fptoint+sign_ext"
_MODULES = {"plain": _PLAIN, "relaxed": f"{_PLAIN}+relaxed_simd"}
_NODE_NAMES = {"windows": "win32", "macos": "darwin", "x86_64": "x64"}


def _npm(*arguments: object, folder: Path = SOURCE) -> None:
    run(shutil.which("npm") or "npm", "--loglevel=error", *arguments, folder=folder)


def _build_module(features: str, output: Path, scratch: Path) -> None:
    compiler = Compiler("wasm", scratch, features)
    objects = compiler.objects([*ENGINE, *BRIDGED, SOURCE / "native" / "exports.c"])
    compiler.link(output, "-O2", "-nostdlib", *objects, "-Wl,--no-entry,-z,stack-size=1048576")
    output.chmod(0o644)


def _build_addon(system: str, folder: Path, scratch: Path) -> None:
    compiler, headers = Compiler(system, scratch), SOURCE / "node_modules/node-api-headers/include"
    own = compiler.objects([SOURCE / "native" / "addon.c"], f"-isystem{headers}")
    # Node's own functions are found when it loads the addon.
    flags = {"linux": ["-Wl,-z,undefs"], "macos": ["-Wl,-undefined,dynamic_lookup"]}
    name, processor = system.split("-")
    built = compiler.shared("edgebert", [*compiler.objects(BRIDGED), *own], *flags.get(name, []))
    built.rename(folder / f"{'-'.join(_NODE_NAMES.get(x, x) for x in (name, processor))}.node")


def folder(path: Path, systems: Collection[str]) -> Path:
    """The package as it is once installed, with addons for the desktops among those systems."""
    if not (SOURCE / "node_modules" / ".package-lock.json").exists():
        _npm("ci", "--ignore-scripts", "--no-audit", "--no-fund")
    with drafting(path) as draft:
        _npm("exec", "--no", "--", "tsc", "--outDir", draft)
        manifest = json.loads((SOURCE / "package.json").read_text())
        del manifest["devDependencies"]
        (draft / "package.json").write_text(json.dumps({**manifest, "version": VERSION}, indent=2))
        shutil.copy(ROOT / "LICENSE", draft)
        for name, features in _MODULES.items():
            _build_module(features, draft / f"{name}.wasm", draft.parent)
        for system in set(systems) & set(DESKTOPS):
            _build_addon(system, draft / "node", draft.parent)
    return path


def package(parent: Path, systems: Collection[str]) -> Path:
    path = parent / f"edgebert-{VERSION}.tgz"
    with drafting(path) as draft:
        _npm("pack", "--silent", folder(draft.parent / "package", systems), folder=draft.parent)
    return path
