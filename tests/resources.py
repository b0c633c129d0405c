"""Evaluation data and Hub models: optional on a user's machine, required under CI."""

import functools
import os
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SMALL_FILES = ["*.json", "vocab.txt", "merges.txt", "*.model"]


def unavailable(reason):
    if os.environ.get("CI"):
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
