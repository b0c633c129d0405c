"""The Swift package on Linux, and its xcframework as far as other tools can read it."""

import plistlib
import re
import shlex
import shutil

from installing import REDACTED, add_models, lines_of, needs_this_machine

from emulators import ROOT, installed, output_of, program, slow
from tools.packages import c, swift
from tools.packages.compiler import NATIVE, SYSTEMS, Compiler

pytestmark = [*needs_this_machine, slow]
STRICT = "-Xswiftc -warnings-as-errors -Xswiftc -strict-concurrency=complete"


def in_debian_13(folder, command):
    """The folder is /mnt there."""
    root = shlex.quote(str(installed("swift") / "root"))
    mounts = (
        f"mount --rbind /proc {root}/proc; mount --rbind /dev {root}/dev; mount --bind . {root}/mnt"
    )
    script = f"set -e; {mounts}; chroot {root} sh -ec {shlex.quote(f'cd /mnt; {command}')}"
    unshare = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", script]
    return output_of(
        unshare,
        folder,
        EDGEBERT_CASES="/mnt/cases",
        HOME="/mnt",
        TMPDIR="/mnt",
        PATH="/usr/sbin:/usr/bin",
    )


def test_on_linux(cases, tmp_path):
    swift.package(tmp_path / "dist", ["linux-x86_64"])
    shutil.copytree(cases, tmp_path / "cases")
    printed = in_debian_13(tmp_path, f"swift test --package-path dist/EdgeBert {STRICT}")
    assert re.search(r"Executed [1-9]\d* tests, with 0 failures", printed)

    app = shutil.copytree(
        ROOT / "examples/swift", tmp_path / "examples/swift", ignore=shutil.ignore_patterns(".*")
    )
    in_debian_13(tmp_path, "swift format lint --strict --recursive dist/EdgeBert examples/swift")
    add_models(cases, tmp_path)
    run = (
        f"swift run --package-path examples/swift {STRICT} Redact ner.ebert 'mail ada@example.org'"
    )
    safe, restored = in_debian_13(tmp_path, run).splitlines()[-2:]
    assert (safe.endswith("[EMAIL_1]"), restored) == (True, "mail ada@example.org")
    for page in ("README.md", "docs/swift.md"):
        (app / "Sources/Redact/main.swift").write_text(*lines_of(page, "swift"))
        assert REDACTED in in_debian_13(tmp_path, run)


def test_the_xcframework_has_each_slice_and_a_mac_program_links_to_it(tmp_path):
    apple = [name for name in SYSTEMS if name.startswith(("ios", "macos"))]
    folder = swift.package(tmp_path, apple) / "EdgeBertCore.xcframework"
    libraries = plistlib.loads((folder / "Info.plist").read_bytes())["AvailableLibraries"]
    assert sum(len(library["SupportedArchitectures"]) for library in libraries) == len(apple)
    for library in libraries:
        path = folder / library["LibraryIdentifier"] / library["LibraryPath"]
        platform = library["SupportedPlatform"] + library.get("SupportedPlatformVariant", "")
        for processor in library["SupportedArchitectures"]:
            dump = [program("llvm-objdump"), "--macho", "--private-headers", f"--arch={processor}"]
            assert set(re.findall(r"platform (\w+)", output_of([*dump, path]))) == {platform}
            if platform == "macos":
                headers = f"-I{NATIVE / 'include'}"
                Compiler(f"macos-{processor}", tmp_path).link(
                    tmp_path / "app", headers, c.EXAMPLE, path
                )
