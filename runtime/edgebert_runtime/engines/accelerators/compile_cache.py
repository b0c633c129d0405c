"""Keep compiled programs on disk. Whatever goes wrong here costs only the time to compile again."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edgebert_runtime.atomic import replacing

MOST_BYTES = 2 << 30
_CHECKSUM = "checksum"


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
        with replacing(self._entry(length), folder=True) as draft:
            yield draft
            (draft / _CHECKSUM).write_bytes(_checksum(draft))
        self._prune()

    def _entry(self, length: int) -> Path:
        return self._folder / hashlib.sha256(ascii((self._facts, length)).encode()).hexdigest()[:32]

    def _prune(self) -> None:
        """Drop the entries that were used longest ago."""
        entries = []
        with suppress(OSError):
            for entry in self._folder.glob("[!.]*"):  # drafts are hidden
                with suppress(OSError):  # another process may be pruning too
                    size = sum(file.stat().st_size for file in _files(entry))
                    entries.append((entry.stat().st_mtime, size, entry))
        total = 0
        for _, size, entry in sorted(entries, reverse=True):
            total += size
            if total > MOST_BYTES:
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
