"""The jar for desktops, and the aar for Android."""

import shutil
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from tools.packages.compiler import (
    BRIDGED,
    DESKTOPS,
    ROOT,
    RUNTIME,
    VERSION,
    Compiler,
    drafting,
    run,
)

SOURCE = RUNTIME / "java"
_ANDROID = {"android-arm64": "arm64-v8a", "android-x86_64": "x86_64"}


def _javac() -> Path:
    found = shutil.which("javac")
    if not found:
        raise FileNotFoundError(
            "The jar and the aar need javac. Install a JDK of version 17 or later."
        )
    return Path(found).resolve()


def _library(system: str, scratch: Path) -> Path:
    compiler = Compiler(system, scratch)
    folders = SOURCE / "native" / "include", _javac().parents[1] / "include"
    own = compiler.objects([SOURCE / "native" / "jni.c"], *(f"-I{x}" for x in folders))
    return compiler.shared("edgebert_jni", [*compiler.objects(BRIDGED), *own])


def _classes(scratch: Path, *folders: Path) -> dict[str, Path]:
    """They are for Java 8, which Android 7 can run."""
    output, sources = scratch / "classes", [x for one in folders for x in one.rglob("*.java")]
    flags = ["--release", "8", "-encoding", "UTF-8", "-g", "-parameters", "-Werror"]
    run(_javac(), *flags, "-Xlint:all,-options", "-d", output, *sources)
    return {f"edgebert/{path.name}": path for path in sorted(output.glob("edgebert/*.class"))}


def _write_zip(path: Path, members: Mapping[str, Path | str]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            if isinstance(content, Path):
                archive.write(content, name)
            else:
                archive.writestr(name, content)
    return path


def jar(parent: Path, systems: Collection[str]) -> Path:
    path = parent / f"edgebert-{VERSION}.jar"
    with drafting(path) as draft:
        members: dict[str, Path | str] = {
            "META-INF/MANIFEST.MF": "Manifest-Version: 1.0\nAutomatic-Module-Name: edgebert\n",
            "META-INF/LICENSE.edgebert": ROOT / "LICENSE",
            "META-INF/proguard/edgebert.pro": SOURCE / "android" / "proguard.txt",
            **_classes(draft.parent, SOURCE / "src"),
        }
        for system in (name for name in DESKTOPS if name in systems):
            library = _library(system, draft.parent)
            members[f"edgebert/{system}/{library.name}"] = library
        _write_zip(draft, members)
    return path


def aar(parent: Path, systems: Collection[str]) -> Path:
    path, android = parent / f"edgebert-{VERSION}.aar", SOURCE / "android"
    with drafting(path) as draft:
        classes = _classes(draft.parent, SOURCE / "src", android)
        members: dict[str, Path | str] = {
            "AndroidManifest.xml": android / "AndroidManifest.xml",
            "classes.jar": _write_zip(draft.parent / "classes.jar", classes),
            "proguard.txt": android / "proguard.txt",
            "R.txt": "",
            "LICENSE": ROOT / "LICENSE",
        }
        for system in (name for name in _ANDROID if name in systems):
            library = _library(system, draft.parent)
            members[f"jni/{_ANDROID[system]}/{library.name}"] = library
        _write_zip(draft, members)
    return path
