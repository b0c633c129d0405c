"""Let a checkpoint stand where a model file is expected, by converting it once."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

import edgebert
from edgebert_runtime.cache import default_cache_dir
from edgebert_runtime.errors import CheckpointError, MissingExtraError
from edgebert_runtime.format.modelfile import is_model_file


def converted_once(
    name: str,
    task: str | None,
    revision: str | None = None,
    *,
    progress: Callable[[str], None],
    note: Callable[[str], None],
    problem: str | None = None,
) -> Path:
    if is_model_file(name):
        return Path(name)
    path = _cached_path(name, task, revision, problem)
    if not path.is_file():
        progress(f"Converting {name} once, to {path}")
        try:
            report = edgebert.convert(
                name, path, task=task, revision=revision, problem=problem, progress=progress
            )
        except edgebert.InputError:
            # Windows will not replace a file that a quicker process has made and is reading.
            if not path.is_file():
                raise
        else:
            for text in report.notes:
                note(text)
    return path


def _cached_path(name: str, task: str | None, revision: str | None, problem: str | None) -> Path:
    """Named for what was asked, and then for the checkpoint as it is now."""
    folder = default_cache_dir() / "models"
    readable = re.sub(r"[^\w.-]", "_", Path(name).name)[:60]
    asked = f"{readable}-{_digest(edgebert.__version__, name, task, revision, problem)}"
    try:
        return folder / f"{asked}-{_digest(_state(name, revision))}.ebert"
    except (CheckpointError, MissingExtraError):
        # Where the Hub cannot be asked, the latest conversion serves, as in transformers.
        earlier = list(folder.glob(f"{asked}-*.ebert"))
        if not earlier or Path(name).expanduser().is_dir():
            raise
        return max(earlier, key=os.path.getmtime)


def _state(name: str, revision: str | None) -> object:
    try:
        from edgebert_converters.checkpoint.files import check_source

        check_source(name)  # a mistyped file needs no extra
        from edgebert_converters.checkpoint.layout import checkpoint_state
    except ImportError as error:
        is_folder = Path(name).expanduser().is_dir()
        feature = "Converting" if is_folder else f"There is no such file as {name}. A Hub name"
        raise MissingExtraError.needed_by(feature, "convert", error) from error
    return checkpoint_state(name, revision)


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]
