"""Other builds of the kernels: with sanitizers, for other processors, and for other systems."""

import json
import os
import platform
import runpy
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import edgebert
from edgebert_runtime.engines.native.library import PATH, supported_sets
from emulators import ROOT, arm64_python, output_of, program, slow, windows_python, x86_python

BUILD = runpy.run_path(ROOT / "runtime" / "native" / "build.py")
TESTS = ROOT / "tests" / "engines" / "native"
CLASSIFIER = ROOT / "tests" / "fixtures" / "format1-classifier.ebert"
on_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)
WITH_I8MM = "max,sve=off,sme=off,pauth=off"
# The library's path, then kernel_properties.py's own arguments.
CHECK = f"""
import runpy, sys
from edgebert_runtime.engines.native import library
library.PATH = sys.argv.pop(1)
print(*library.supported_sets())
sys.path.insert(0, {str(TESTS)!r})
runpy.run_module("kernel_properties", run_name="__main__")
"""
ANSWER = """
import json, sys
sys.path.insert(0, sys.argv[1])
import edgebert
classify = edgebert.load(sys.argv[2])
print(json.dumps([classify.engine, classify("Ada loves Paris.").scores]))
"""


def test_the_library_is_small():
    assert os.path.getsize(PATH) < 500_000


@pytest.mark.parametrize(
    ("reported", "machine"), [("macosx-14.6-arm64", "arm64"), ("macosx-10.9-universal2", "x86_64")]
)
def test_a_wheel_that_is_built_on_a_mac_has_the_tag_of_its_library(reported, machine, monkeypatch):
    with monkeypatch.context() as mac:
        mac.setattr(sys, "platform", "darwin")
        mac.setattr("sysconfig.get_platform", lambda: reported)
        mac.setattr(platform, "machine", lambda: machine)
        tag = BUILD["this_tag"]()
    assert tag == f"macosx_11_0_{machine}"


@pytest.mark.slow
@on_x86_linux
def test_the_native_tests_pass_under_sanitizers(tmp_path):
    """With VNNI's instruction emulated, so that a processor without it runs those sources too."""
    compiler = [program("gcc"), "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags = [*BUILD["FLAGS"], *BUILD["ALONE"], "-O1", "-Werror", "-DEMULATE_VNNI", "-DNO_UNROLLING"]

    def compiled(source):
        path = tmp_path / f"{os.path.basename(source)}.o"
        subprocess.run([*compiler, *flags, "-c", source, "-o", path], check=True)
        return path

    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(compiled, BUILD["sources"]()))
    subprocess.run([*compiler, "-shared", *objects, "-o", tmp_path / "kernels.so"], check=True)
    runtimes = (output_of(["gcc", f"-print-file-name=lib{name}.so"]) for name in ("asan", "stdc++"))
    printed = output_of(
        [sys.executable, "-m", "pytest", "-v", "-s", "-p", "no:cacheprovider", TESTS],
        EDGEBERT_TEST_LIBRARY=tmp_path / "kernels.so",
        LD_PRELOAD=" ".join(path.strip() for path in runtimes),
        ASAN_OPTIONS="detect_leaks=0",  # Python's own
        PYTHONMALLOC="malloc",
    )
    assert "test_kernels[avxvnni-" in printed


@pytest.mark.slow
def test_avxvnni_runs_in_the_encoding_of_avx512(tmp_path):
    if "avx512vnni" not in supported_sets() or "avxvnni" in supported_sets():
        pytest.skip("needs AVX-512 VNNI without AVX-VNNI")
    path = BUILD["build"](BUILD["this_target"](), tmp_path, ["-DAVXVNNI_AS_AVX512"])
    assert output_of([sys.executable, "-c", CHECK, path, 8, "avxvnni"]).endswith("\navxvnni\n")


@pytest.mark.slow
@on_x86_linux
@pytest.mark.parametrize(
    ("processor", "sets"), [("Haswell", "avx2 portable"), ("Nehalem", "portable")]
)
def test_an_older_x86_processor_runs_only_its_own_sets(processor, sets):
    printed = x86_python(processor, "-c", CHECK, PATH, 1, sets.split()[0])
    assert printed.splitlines() == [sets, sets.split()[0]]


def unpacked_wheel(platform_tag, folder):
    """Built as `make wheels` builds it."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, env={**os.environ, "EDGEBERT_WHEEL": platform_tag}, check=True)
    (wheel,) = folder.glob(f"*-py3-none-{platform_tag}.whl")
    zipfile.ZipFile(wheel).extractall(folder)
    return folder


@pytest.fixture(scope="module")
def arm64_wheel(tmp_path_factory):
    tag = next(tag for tag, target in BUILD["TARGETS"].items() if target == "aarch64-linux-none")
    return unpacked_wheel(tag, tmp_path_factory.mktemp("arm64"))


def assert_answers_natively(python, folder):
    engine, scores = json.loads(python("-c", ANSWER, folder, CLASSIFIER))
    assert engine == "native"
    assert scores == pytest.approx(edgebert.load(CLASSIFIER)("Ada loves Paris.").scores, abs=0.01)


@pytest.mark.slow
@on_x86_linux
def test_the_arm_kernels_under_ubsan(tmp_path):
    """It traps, since its runtime would need a C library."""
    flags = ["-fsanitize=undefined", "-fsanitize-trap=undefined", "-DNO_UNROLLING"]
    path = BUILD["build"]("aarch64-linux-none", tmp_path, flags)
    # Its traps are `brk #0x55nn`.
    assert sum(path.read_bytes().count(bytes([n, 0x2A, 0xD4])) for n in range(0xA0, 0xA4)) > 100
    sets = ["i8mm", "sdot", "neon"]
    printed = arm64_python("-c", CHECK, path, 1, *sets, processor=WITH_I8MM)
    assert printed.splitlines()[1:] == sets


@pytest.mark.slow
@on_x86_linux
def test_the_arm64_linux_wheel_under_qemu(arm64_wheel):
    assert_answers_natively(arm64_python, arm64_wheel)


@pytest.mark.slow
@slow
def test_the_windows_wheel_under_wine(tmp_path):
    folder = unpacked_wheel("win_amd64", tmp_path)
    assert_answers_natively(windows_python, folder)
    sets = list(supported_sets())
    printed = windows_python("-c", CHECK, next(folder.rglob("*.dll")), 4, *sets)
    assert printed.split() == 2 * sets


@pytest.mark.slow
@on_x86_linux
@pytest.mark.parametrize(
    ("processor", "sets"),
    [
        ("cortex-a53", "neon portable"),
        ("neoverse-n1", "sdot neon portable"),
        (WITH_I8MM, "i8mm sdot neon portable"),
    ],
)
def test_each_arm_set_on_an_emulated_processor_that_has_no_better(arm64_wheel, processor, sets):
    best = sets.split()[0]
    printed = arm64_python(
        "-c", CHECK, next(arm64_wheel.rglob("*.so")), 4, best, processor=processor
    )
    assert printed.splitlines() == [sets, best]
