"""Write a file so that its path holds the old content or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgebert_runtime.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file beside `path`, and move it there if the block ends without an error."""
    draft = _new_draft(path)
    try:
        with _writing(path):
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Fail now, rather than after a long job."""
    _new_draft(path).unlink()


def _new_draft(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of the file to write.")
    draft = path.with_name(f".{path.name[:64]}.{os.urandom(4).hex()}.part")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
    return draft


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing there was changed. "
            "Choose a writable place with enough free space."
        ) from error
