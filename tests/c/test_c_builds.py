"""The C library as apps get it, and under the tools that need a build of their own."""

import json
import platform
import re
import shutil
import subprocess
import sys

import fuzzing
import pytest
import subjects
from sanitized import FLAGS, HERE, NATIVE

from edgebert_runtime.tables.model import write_model
from emulators import ROOT, installed, output_of, program, slow, under_wine
from tools.packages import c

TEXTS = ["Ada loves Paris.", 'mail "Zoë" 🙂 at ada@example.org\n\t\\ or 555-0101. ' * 3, "WE MET"]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
    ),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modèles")
    tokenizers = [tokenizer for _, tokenizer in subjects.small_tokenizers()]
    for at, head in enumerate(subjects.HEADS):
        write_model(subjects.random_file(tokenizers[at % 3], head), folder / f"{head}.ebert")
    shutil.copy(ROOT / "tests" / "fixtures" / "tables1.ebert", folder)
    return sorted(folder.iterdir())


def within(tolerance, printed):
    def number(written):
        return pytest.approx(float(written), abs=tolerance)

    return [json.loads(line, parse_float=number) for line in printed.splitlines()]


def assert_prints_as_python(run, files, command):
    """The random models are in float. The int8 one may differ between instruction sets."""
    for path in files:
        for flags in [[], ["--redact"]] if path.stem == "tagger" else [[]]:
            expected = within(
                0.05 if path.stem == "tables1" else 1e-4,
                command("run", path, *TEXTS, "--json", *flags)[1],
            )
            assert len(expected) == len(TEXTS)
            assert list(map(json.loads, run(path, *flags, *TEXTS).splitlines())) == expected


def symbols(*arguments):
    return set(re.findall(r" [A-TV-Z] (\w+)", output_of([program("nm"), *arguments])))


def test_the_package_for_this_system(files, command, tmp_path):
    folder, example = c.package("linux-x86_64", tmp_path), c.EXAMPLE
    shared, static = folder / "lib" / "libedgebert.so", folder / "lib" / "libedgebert.a"
    declared = set(re.findall(r"(edgebert_\w+)\(", (folder / "include" / "edgebert.h").read_text()))
    assert symbols("-D", shared) == declared
    assert all(name.startswith("edgebert_") for name in symbols(static))
    assert shared.stat().st_size < 600_000
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{folder / 'include'}"]
    for library in (shared, static):
        linking = [library, "-pthread", f"-Wl,-rpath,{shared.parent}", "-o", tmp_path / "app"]
        output_of([program("gcc"), "-std=c99", *strict, example, *linking])
        assert_prints_as_python(lambda *a: output_of([tmp_path / "app", *a]), files, command)

    (guide,) = re.findall(r"```c\n(#include.*?)```", (ROOT / "docs" / "c.md").read_text(), re.S)
    (tmp_path / "guide.cpp").write_text(guide)
    output_of([program("g++"), *strict, tmp_path / "guide.cpp", *linking])
    shutil.copy(files[0], tmp_path / "sentiment.ebert")
    assert re.fullmatch(
        r"[ab] [01]\.\d\d\n", subprocess.check_output(["./app"], cwd=tmp_path, text=True)
    )


def test_the_example_on_arm64_under_qemu(files, command, tmp_path):
    example = c.example("linux-arm64", tmp_path)
    for processor in ("cortex-a53", "max,sve=off,sme=off,pauth=off"):
        qemu = [
            program("qemu-aarch64"),
            "-cpu",
            processor,
            "-L",
            installed("arm64") / "root",
            example,
        ]
        assert_prints_as_python(lambda *a, qemu=qemu: output_of([*qemu, *a]), files, command)


@slow
def test_the_example_on_windows_under_wine(files, command, tmp_path):
    example = c.example("windows-x86_64", tmp_path)
    assert_prints_as_python(lambda *a: under_wine([example, *a]), files, command)


def test_cmake_optimises_it_in_an_apps_debug_build(files, command, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app C)\n"
        f"add_subdirectory({NATIVE} edgebert)\n"
        f"add_executable(app {c.EXAMPLE})\ntarget_link_libraries(app PRIVATE edgebert)\n"
    )
    # Without the vector kernels, which take gcc a minute and have tests of their own.
    own = "-ffast-math -DPORTABLE_ONLY -DNO_UNROLLING -g0"
    settings = ["-DCMAKE_BUILD_TYPE=Debug", f"-DCMAKE_C_FLAGS={own}", "-DCMAKE_C_FLAGS_DEBUG=-O0"]
    output_of([program("cmake"), "-S", tmp_path, "-B", tmp_path / "build", *settings])
    printed = output_of(["cmake", "--build", tmp_path / "build", "--verbose"])
    assert re.search(r"-ffast-math .* -O0 .* -O2 -fno-fast-math .* -c \S+/sets/portable.c", printed)
    assert_prints_as_python(lambda *a: output_of([tmp_path / "build" / "app", *a]), files, command)


def test_threads_under_threadsanitizer(files, tmp_path):
    parts = ["edgebert.c", "system/posix.c", "engine/all.c", "engine/sets/portable.c"]
    flags = [
        *FLAGS,
        "-O1",
        "-fsanitize=thread",
        "-DPORTABLE_ONLY",
        "-DNO_UNROLLING",
        f"-I{NATIVE / 'include'}",
    ]
    output_of(
        [
            program("gcc"),
            *flags,
            HERE / "threads.c",
            *(NATIVE / x for x in parts),
            "-o",
            tmp_path / "app",
        ]
    )
    # ThreadSanitizer cannot start where addresses are as random as new kernels make them.
    (tagger,) = [path for path in files if path.stem == "tagger"]
    assert output_of([program("setarch"), "-R", tmp_path / "app", tagger]) == ""


def test_a_short_run_of_each_fuzzer(tmp_path):
    program("clang")
    paths, fuzzer = fuzzing.write_seeds(tmp_path), fuzzing.build(tmp_path)
    for target, runs in (("file", 1500), ("text", 3000)):
        done = fuzzing.fuzz(
            fuzzer,
            paths,
            target,
            "-seed=1",
            "-rss_limit_mb=0",  # it would count pytest's own peak, which a child inherits
            f"-runs={runs}",
            capture_output=True,
            text=True,
            errors="replace",
        )
        assert done.returncode == 0, done.stderr[-6000:]
        assert int(re.findall(r"cov: (\d+)", done.stderr)[-1]) > 2000
