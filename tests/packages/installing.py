"""What the packages' tests share."""

import platform
import re
import shutil
import sys

import pytest
from filelock import FileLock

from emulators import ROOT, program
from tools.packages import npm

needs_this_machine = [
    pytest.mark.slow,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
    ),
]
REDACTED = "[EMAIL]"  # the docs' first lines print it, even with a random model


def npm_package(folder, *systems):
    program("npm")
    (ROOT / "build").mkdir(exist_ok=True)
    with FileLock(ROOT / "build" / "npm.lock"):  # the first build installs its tools
        return npm.package(folder, systems)


def lines_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def add_models(cases, folder):
    """Under the names that the docs use."""
    folder.mkdir(exist_ok=True)
    shutil.copy(cases / "tagger.ebert", folder / "ner.ebert")
    shutil.copy(cases / "classifier.ebert", folder / "sentiment.ebert")
