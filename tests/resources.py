"""Evaluation data and Hub models: optional on a user's machine, required under CI."""

import functools
import os
import re
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SMALL_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model"]


def unavailable(reason):
    """EDGEBERT_TEST_MAY_SKIP is a pattern for the reasons that a CI machine cannot help."""
    excused = os.environ.get("EDGEBERT_TEST_MAY_SKIP")
    if os.environ.get("CI") and not (excused and re.search(excused, reason)):
        pytest.fail(f"{reason} (required under CI)")
    pytest.skip(reason)


def shared_data(relative):
    path = DATA / relative
    if not path.exists():
        unavailable(f"needs the evaluation data in ../shared/data/{relative}")
    return path


@functools.cache
def hub_folder(name, *, weights=False):
    """The folder of a Hub model: its configuration and tokenizer, and its weights if asked."""
    from huggingface_hub import snapshot_download

    patterns = [*SMALL_FILES, "model.safetensors"] if weights else SMALL_FILES
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:
        unavailable(f"cannot download {name}: {error}")
