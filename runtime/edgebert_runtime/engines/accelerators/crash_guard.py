"""Remember that a driver killed the process, so that the next launch does without it.

A process holds a marker file open while it has a device, and the marker says whether the driver
is at work. A marker that says so, and that nobody holds, is from a process that died there.
"""

import io
import os
import sys
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgebert_runtime.errors import DeviceError

_AT_WORK, _IDLE = b"1", b"0"
_REMEMBERED_SECONDS = 7 * 24 * 3600
_skipped_this_launch: set[Path] = set()


class CrashGuard:
    """With no cache folder, or an unwritable one, it remembers nothing."""

    def __init__(self, cache: Path | None, key: str) -> None:
        self._marker: io.FileIO | None = None
        if cache is None:
            return
        folder = _folder(cache)
        _refuse_after_crash(folder, key)
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            path = folder / f"{key}.{os.urandom(6).hex()}.open"
            self._marker = marker = io.FileIO(path, "x")
            self._release = weakref.finalize(self, _release, marker, path, os.getpid())
            _lock(marker)

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._mark(_AT_WORK)
        try:
            yield
        finally:
            self._mark(_IDLE)

    def close(self) -> None:
        if self._marker:
            self._release()

    def _mark(self, state: bytes) -> None:
        if self._marker:
            with suppress(OSError, ValueError):  # a full disk, or a marker closed at exit
                self._marker.seek(0)
                self._marker.write(state)


def forget_crashes(cache: Path, key: str) -> None:
    _collect_markers(_folder(cache), key)
    _skipped_this_launch.discard(_folder(cache) / key)
    for record in _matching(_folder(cache), f"{key}.*.crash"):
        with suppress(OSError):
            record.unlink()


def _folder(cache: Path) -> Path:
    return cache / "drivers"


def _refuse_after_crash(folder: Path, key: str) -> None:
    """One death may be a user's force-quit, so only a second keeps the device off for long."""
    if _collect_markers(folder, key):
        _skipped_this_launch.add(folder / key)
    recent = 0
    for record in _matching(folder, f"{key}.*.crash"):
        with suppress(OSError):
            if time.time() - record.stat().st_mtime < _REMEMBERED_SECONDS:
                recent += 1
            else:
                record.unlink()
    if recent > 1:
        raise DeviceError(
            "The process has died more than once while its driver was at work, so it is left "
            "alone for a week. Update the driver; `edgebert devices MODEL` tries it again now."
        )
    if folder / key in _skipped_this_launch:
        raise DeviceError(
            "The last launch died while its driver was at work. The next one will try it again."
        )


def _collect_markers(folder: Path, key: str) -> bool:
    """Clear away the markers of dead processes, and tell whether any died in the driver."""
    died = False
    for path in _matching(folder, f"{key}.*.open"):
        # A live process's marker cannot be locked, or on Windows, renamed or removed.
        with suppress(OSError):
            with io.FileIO(path) as marker:
                _lock(marker)
                at_work = marker.read() == _AT_WORK
            if at_work:
                path.replace(path.with_suffix(".crash"))
                died = True
            else:
                path.unlink()
    return died


def _matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return list(folder.glob(pattern))
    except OSError:
        return []


def _lock(marker: io.FileIO) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _release(marker: io.FileIO, path: Path, owner: int) -> None:
    with suppress(OSError):
        marker.close()
        if os.getpid() == owner:  # a forked child must leave its parent's marker
            path.unlink()
