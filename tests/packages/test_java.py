"""The jar and the aar, used from outside the checkout."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from installing import REDACTED, add_models, lines_of, needs_this_machine

import edgebert
from emulators import ROOT, installed, output_of, program, slow, under_wine
from resources import unavailable
from tools.packages import java

pytestmark = needs_this_machine
LIBRARIES = [Path(f"/usr/share/java/{name}.jar") for name in ("gson", "junit4", "hamcrest")]


@pytest.fixture(scope="module")
def jar(tmp_path_factory):
    program("javac")
    return java.jar(tmp_path_factory.mktemp("jar"), ["linux-x86_64"])


@pytest.fixture(scope="module")
def tests(tmp_path_factory, jar):
    """The class path of the package's own tests, and of the aar's classes."""
    if not all(map(Path.exists, LIBRARIES)):
        unavailable("needs JUnit and Gson: run tools/install_emulators.sh")
    folder = tmp_path_factory.mktemp("classes")
    shutil.unpack_archive(java.aar(folder, []), folder, "zip")
    sources = [*java.SOURCE.glob("tests/**/*.java"), *java.SOURCE.glob("android/stubs/**/*.java")]
    paths = [folder, folder / "classes.jar", *LIBRARIES]
    output_of(
        ["javac", "-Xlint:all,-path", "-Werror", "-cp", joined(paths), "-d", folder, *sources]
    )
    return paths


def joined(paths):
    return ":".join(map(str, paths))


def run_java(paths, *arguments, **keywords):
    printed = output_of(
        ["java", "-Xcheck:jni", "-cp", joined(paths), *arguments], LC_ALL="C.UTF-8", **keywords
    )
    assert "WARNING" not in printed.upper()  # which is how -Xcheck:jni reports the lesser faults
    return printed


def count_of(cases):
    return len(json.loads((cases / "cases.json").read_text()))


def test_on_the_jvm(jar, tests, cases, tmp_path):
    arguments = f"-Djava.io.tmpdir={tmp_path}", "edgebert.tests.Cases", cases
    assert int(run_java([jar, *tests], *arguments)) == count_of(cases)
    assert list(tmp_path.iterdir()) == []
    # As on Android: the aar's classes, with the library where the system finds it.
    zipfile.ZipFile(jar).extractall(tmp_path)
    arguments = (
        f"-Djava.library.path={tmp_path}/edgebert/linux-x86_64",
        "org.junit.runner.JUnitCore",
    )
    assert "OK (" in run_java(tests, *arguments, "edgebert.tests.ModelTest", EDGEBERT_CASES=cases)


@slow
def test_on_windows_under_wine(tests, cases, tmp_path):
    paths = ";".join(f"Z:{path}" for path in [java.jar(tmp_path, ["windows-x86_64"]), *tests])
    command = [installed("windows_apps") / "apps/Library/lib/jvm/bin/java.exe", "-Xcheck:jni"]
    printed = under_wine([*command, "-cp", paths, "edgebert.tests.Cases", "."], folder=cases)
    assert int(printed) == count_of(cases)


@slow
def test_androids_libraries_have_16_kb_pages_and_need_only_its_c_library(tmp_path):
    shutil.unpack_archive(java.aar(tmp_path, ["android-arm64", "android-x86_64"]), tmp_path, "zip")
    for processor in ("arm64-v8a", "x86_64"):
        library = tmp_path / "jni" / processor / "libedgebert_jni.so"
        printed = output_of([program("readelf"), "-ldW", "--dyn-syms", library])
        assert set(re.findall(r"LOAD .* (\w+)\n", printed)) == {"0x4000"}
        assert re.findall(r"NEEDED.*\[(.*)\]", printed) == ["libc.so"]
        assert len(set(re.findall(r"Java_edgebert_Bridge_\w+", printed))) == 3


def split(lines):
    """The imports, and the rest."""
    imports = re.findall(r"^import .*\n", lines, re.M)
    return "".join(imports), re.sub(r"^import .*\n", "", lines, flags=re.M)


def test_the_docs_lines_and_the_kotlin_example(jar, cases, tmp_path):
    add_models(cases, tmp_path)
    imports, body = split(*lines_of("docs/kotlin.md", "java"))
    (tmp_path / "Guide.java").write_text(
        f"{imports}class Guide {{ public static void main(String[] a) {{ {body} }} }}"
    )
    assert run_java([jar], "Guide.java", folder=tmp_path) in ("a\n", "b\n")

    tools, example = installed("kotlin") / "kotlin" / "bin", ROOT / "examples/kotlin/Redact.kt"
    output_of([tools / "ktlint", example], CONDA_PREFIX=tools.parent)
    pages = {"Readme": "README.md", "Guide": "docs/kotlin.md"}
    for name, page in pages.items():
        imports, body = split(*lines_of(page, "kotlin"))
        (tmp_path / f"{name}.kt").write_text(f"{imports}fun main() {{ {body} }}")
    sources = [example, *tmp_path.glob("*.kt"), "-Werror", "-cp", jar]
    output_of(
        [tools / "kotlinc", *sources, "-include-runtime", "-d", "app.jar"],
        tmp_path,
        CONDA_PREFIX=tools.parent,
    )
    for name in pages:
        assert REDACTED in run_java([jar, "app.jar"], f"{name}Kt", folder=tmp_path)
    text = "🙂 mail ada@example.org"
    printed = run_java([jar, "app.jar"], "RedactKt", "ner.ebert", text, folder=tmp_path)
    safe = edgebert.Redactor(edgebert.Tagger(cases / "tagger.ebert")).redact(text)
    assert printed.splitlines()[-2:] == [safe, text]
