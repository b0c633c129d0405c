"""Write a file or a folder so that its path holds the old content or the new, never a part."""

import functools
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgebert_runtime.errors import InputError

if sys.platform != "win32":
    import fcntl

_LOCK = "edgebert.lock"


@contextmanager
def replacing(path: Path, *, folder: bool = False) -> Iterator[Path]:
    """Yield an empty file or folder, and move it to `path` if the block ends without an error.

    What was there keeps its mode, and a symbolic link is written through.
    """
    with _drafting(path, folder) as (draft, target):
        yield draft
        if not folder:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        with suppress(OSError):  # nothing is there yet, or the file system has no modes
            shutil.copymode(target, draft)
        if folder and target.exists():  # no rename replaces a folder that holds files
            earlier = target.rename(draft.with_name("earlier"))
            try:
                draft.rename(target)
            except BaseException:
                earlier.rename(target)
                raise
        else:
            draft.replace(target)


def check_output(path: Path, *inputs: object, folder: bool = False) -> None:
    """Fail now, rather than after a long job, if `path` is an input or cannot be written."""
    check_not_input(path, *inputs)
    with _drafting(path, folder):
        pass


def check_not_input(path: Path, *inputs: object) -> None:
    """Refuse a `path` that is, or holds, one of the `inputs`, by any name or link.

    "-" is standard input. Inputs that name no file, such as None or a list, are passed over.
    """
    target = Path(os.path.realpath(path))
    for given in inputs:
        if isinstance(given, str | os.PathLike) and _is_within(given, target):
            name = "the file on standard input" if given == "-" else repr(os.fspath(given))
            raise InputError(
                f"Writing {path} would replace {name}, which is an input. Choose another name."
            )


def _is_within(given: str | os.PathLike[str], path: Path) -> bool:
    try:
        if given == "-":
            return os.path.samestat(os.fstat(0), path.stat())
        real = Path(os.path.realpath(given))
        return any(map(path.samefile, (real, *real.parents)))
    except (OSError, ValueError):  # one of the two does not exist
        return False


@contextmanager
def _drafting(path: Path, folder: bool) -> Iterator[tuple[Path, Path]]:
    """An empty draft in a hidden folder beside the target, and the target that `path` names."""
    try:
        if path.exists() and not (path.is_dir() if folder else path.is_file()):
            found = "a folder" if path.is_dir() else "a file" if folder else "a device or a pipe"
            wanted = "folder" if folder else "file"
            raise InputError(f"{path} is {found}. Give the name of the {wanted} to write.")
        target = Path(os.path.realpath(path))
        _refuse_read_only(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(target.parent)
        # Not tempfile, which on Windows retries for hours in a folder that it may not write to.
        part = target.with_name(f".{target.name[:48]}.{os.urandom(4).hex()}.part")
        # On Windows a private folder's access rules would move on with the draft.
        part.mkdir(0o777 if sys.platform == "win32" else 0o700)
        try:
            with _locked(part / _LOCK):
                draft = part / "draft"
                draft.mkdir() if folder else draft.touch()
                yield draft, target
        finally:
            shutil.rmtree(part, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Nothing there was changed. "
            "Choose a writable place with enough free space."
        ) from error


def _refuse_read_only(target: Path) -> None:
    """A rename would replace it whatever its mode. Root may write to anything, so modes count."""
    for path in (target, *target.rglob("*")):
        if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise InputError(f"{path} is read-only. Make it writable, or choose another name.")


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system lets go of the lock when its process dies, however that happens."""
    with path.open("wb", buffering=0) as lock:
        with suppress(OSError):  # where there are no locks it stays empty, and so is never cleared
            if sys.platform != "win32":
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            lock.write(b"locked")
        yield


@functools.lru_cache(maxsize=1024)  # once, or writing many files would list the folder for each
def _clear_abandoned(folder: Path) -> None:
    for path in list(folder.glob(f".*.part/{_LOCK}")):
        with suppress(OSError):  # its writer is alive
            if not path.stat().st_size:
                continue
            if sys.platform == "win32":
                path.unlink()  # which Windows refuses while the file is open
            else:
                with path.open("rb+") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path.parent)
