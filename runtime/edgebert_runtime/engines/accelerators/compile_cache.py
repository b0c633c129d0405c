"""Keep compiled programs on disk. Whatever goes wrong here costs only the time to compile again."""

import hashlib
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_BYTES = 2 << 30
_CHECKSUM = "checksum"
_DRAFT = ".part"
_ABANDONED_SECONDS = 24 * 3600


class CompileCache:
    """Each entry is a folder, named by a hash of all that its content depends on."""

    def __init__(self, folder: Path, *facts: object) -> None:
        self._folder, self._facts = folder / "compiled", facts

    def find(self, length: int) -> Path | None:
        """An intact entry. Drivers trust what they load, so a damaged one could crash them."""
        entry = self._entry(length)
        with suppress(OSError):
            if (entry / _CHECKSUM).read_bytes() == _checksum(entry):
                with suppress(OSError):  # a read-only cache is still of use
                    os.utime(entry)
                return entry
        return None

    @contextmanager
    def filling(self, length: int) -> Iterator[Path]:
        """An empty folder that becomes the entry if the block succeeds."""
        entry = self._entry(length)
        shutil.rmtree(entry, ignore_errors=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        # Not tempfile, which on Windows retries for hours in a folder that it may not write to.
        draft = self._folder / f"{os.urandom(8).hex()}{_DRAFT}"
        draft.mkdir()
        try:
            yield draft
            with suppress(OSError):  # a full disk, or another process got there first
                (draft / _CHECKSUM).write_bytes(_checksum(draft))
                draft.rename(entry)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self._prune()

    def _entry(self, length: int) -> Path:
        return self._folder / hashlib.sha256(ascii((self._facts, length)).encode()).hexdigest()[:32]

    def _prune(self) -> None:
        """Drop the entries that were used longest ago, and the drafts of killed processes."""
        entries = []
        with suppress(OSError):
            for entry in self._folder.iterdir():
                with suppress(OSError):  # another process may be pruning too
                    size = sum(file.stat().st_size for file in _files(entry))
                    entries.append((entry.stat().st_mtime, size, entry))
        total = 0
        for used, size, entry in sorted(entries, reverse=True):
            if entry.suffix == _DRAFT:
                unwanted = time.time() - used > _ABANDONED_SECONDS
            else:
                total += size
                unwanted = total > MOST_BYTES
            if unwanted:
                shutil.rmtree(entry, ignore_errors=True)


def _files(entry: Path) -> list[Path]:
    return sorted(path for path in entry.rglob("*") if path.is_file() and path.name != _CHECKSUM)


def _checksum(entry: Path) -> bytes:
    value = 0
    for file in _files(entry):
        value = zlib.crc32(os.fsencode(file.relative_to(entry)), value)
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                value = zlib.crc32(block, value)
    return b"%08x" % value
