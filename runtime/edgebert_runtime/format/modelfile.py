"""Read and write `.ebert` files. docs/file-format.md describes the layout."""

import errno
import io
import json
import math
import os
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Protocol, runtime_checkable

import numpy as np

from edgebert_runtime.errors import ModelFileError
from edgebert_runtime.format.packed import BITS, Packed, row_bytes
from edgebert_runtime.format.schema import check_tensors
from edgebert_runtime.format.spec import Array, Network, Spec
from edgebert_runtime.format.versions import FORMAT_VERSION
from edgebert_runtime.tokenizer import Tokenizer

FORMAT = "edgebert"

MANIFEST = "manifest.json"
WEIGHTS = "weights.bin"
TOKENIZER = "tokenizer.bin"
# For the C library alone. The manifest does not list it, so no reader carries it into a new file.
TABLES = "tables.bin"
ONNX_GRAPH = "graphs/cpu.onnx"
OPENVINO_GRAPH = "graphs/openvino.xml"

ALIGNMENT = 64
_DTYPES = {"int8", "uint8", "float16", "float32"}
_MANIFEST_TYPES: dict[str, type | tuple[type, ...]] = {
    "hash": str,
    "origin": dict,
    "precision": str,
    "written_by": str,
    "known_answers": list,
    "report": (dict, type(None)),
}
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends in the lengths of the name and the extra field
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = 0xD935  # the extra field that Android's zipalign pads with
_LARGEST_SMALL_MEMBER = 256 << 20


@runtime_checkable
class Resource(Protocol):
    """What `importlib.resources.files` gives, and what a `Path` is."""

    def read_bytes(self) -> bytes: ...


ModelSource = str | os.PathLike[str] | bytes | bytearray | memoryview | Resource


def is_model_file(name: str) -> bool:
    """Whether a name means a model file, as opposed to a checkpoint's folder or Hub name."""
    return os.path.isfile(name) or (name.lower().endswith(".ebert") and not os.path.isdir(name))


def aligned(offset: int) -> int:
    return offset + -offset % ALIGNMENT


def aligned_bytes(size: int) -> Array:
    spare = np.empty(size + ALIGNMENT, np.uint8)
    start = -spare.ctypes.data % ALIGNMENT
    return spare[start : start + size]


class ReplacedError(ModelFileError):
    """A file whose weights were left on disk has changed since it was opened."""


@dataclass(frozen=True)
class OnDisk:
    """Where a file's weights lie, and what the file looked like when it was opened."""

    path: str
    start: int
    size: int
    checksum: int
    stamp: tuple[int, int, int]
    _checking: threading.Lock = field(default_factory=threading.Lock, compare=False)
    _checked: threading.Event = field(default_factory=threading.Event, compare=False)

    def read(self, offset: int, size: int, room: Array | None = None) -> Array:
        """Into the start of `room`, if that is given."""
        content = aligned_bytes(size) if room is None else room[:size]
        with self._at(offset) as stream:
            _fill(stream, content)
        return content

    def read_checked(self) -> Array:
        weights = self.read(0, self.size)
        self.check_weights()
        return weights

    def check_weights(self) -> None:
        """Once only. A second caller waits for the first."""
        with self._checking, self._at(0) as stream:
            if self._checked.is_set():
                return
            found, buffer = 0, aligned_bytes(1 << 19)
            for start in range(0, self.size, len(buffer)):
                found = zlib.crc32(_fill(stream, buffer[: self.size - start]), found)
            _compare(found, self.checksum)
            self._checked.set()

    @contextmanager
    def _at(self, offset: int) -> Iterator[IO[bytes]]:
        with _opened(self.path) as stream:
            if _stamp(stream.fileno()) != self.stamp:
                raise ReplacedError(f"{self.path} was replaced while it loaded. Load it again.")
            stream.seek(self.start + offset)
            yield stream


def _stamp(file: int) -> tuple[int, int, int]:
    status = os.stat(file)
    return status.st_ino, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class ModelFile:
    """A model file's content. Unless it is `on_disk`, the file may be replaced or deleted."""

    manifest: Mapping[str, Any]
    members: Mapping[str, bytes]
    weights: Array
    path: str | None = None  # where it was read from, if from a file
    on_disk: OnDisk | None = None  # set while `weights` is only a view of that file

    def in_memory(self) -> "ModelFile":
        if self.on_disk is None:
            return self
        return replace(self, weights=self.on_disk.read_checked(), on_disk=None)

    @cached_property
    def spec(self) -> Spec:
        return Spec.from_manifest(self.manifest)

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_bytes(self.members[TOKENIZER])

    def copy_of(self, name: str) -> Array:
        """A tensor that outlives the file, and keeps no other in memory."""
        stored = self._stored[name]
        view = stored.rows if isinstance(stored, Packed) else stored
        if self.on_disk is None:
            copy = view.copy()
        else:
            content = self.on_disk.read(self.manifest["tensors"][name][2], view.nbytes)
            copy = content.view(view.dtype).reshape(view.shape)
        return stored._replace(rows=copy).widened() if isinstance(stored, Packed) else copy

    def outline(self) -> Network:
        """The network for its settings and shapes alone. Its packed weights read as zeros."""
        return self._outline

    def network(self) -> Network:
        return self._network

    def widened(self) -> "ModelFile":
        """In memory, and with packed weights as int8. This is the file that the graphs describe.

        Packed tensors come first, so all the others move by the same distance.
        """
        file = self.in_memory()
        if not (packed := file._packed):
            return file
        entries, tensors, end = file.manifest["tensors"], {}, 0
        for name in sorted(packed, key=lambda name: entries[name][2]):
            tensors[name] = ["int8", entries[name][1], end]
            end = aligned(end + math.prod(entries[name][1]))
        start = aligned(max(entries[name][2] + one.rows.size for name, one in packed.items()))
        rest = file.weights[start:]
        weights = aligned_bytes(end + len(rest))
        weights[:end], weights[end:] = 0, rest
        for name, (dtype, shape, offset) in entries.items():
            if name in packed:
                weights[tensors[name][2] :][: math.prod(shape)] = (
                    packed[name].widened().view(np.uint8).ravel()
                )
            else:
                tensors[name] = [dtype, shape, offset - start + end]
        return replace(file, manifest={**file.manifest, "tensors": tensors}, weights=weights)

    @cached_property
    def _stored(self) -> dict[str, Array | Packed]:
        tensors: dict[str, Array | Packed] = {}
        for name, (dtype, shape, offset) in self.manifest["tensors"].items():
            if dtype not in (*_DTYPES, *BITS) or offset < 0 or min(shape, default=0) < 0:
                raise ValueError("a tensor's entry is invalid")
            if dtype in BITS:
                rows, columns = shape
                size = row_bytes(BITS[dtype], columns)
                content = self.weights[offset : offset + rows * size].reshape(rows, size)
                tensors[name] = Packed(BITS[dtype], columns, content)
            else:
                size = math.prod(shape) * np.dtype(dtype).itemsize
                tensors[name] = self.weights[offset : offset + size].view(dtype).reshape(shape)
        return tensors

    @property
    def _packed(self) -> dict[str, Packed]:
        return {name: one for name, one in self._stored.items() if isinstance(one, Packed)}

    @cached_property
    def _outline(self) -> Network:
        weights = {
            name: np.broadcast_to(np.int8(0), (len(x.rows), x.columns))
            if isinstance(x, Packed)
            else x
            for name, x in self._stored.items()
        }
        return Network(self.spec, weights)

    @cached_property
    def _network(self) -> Network:
        wide = {name: one.widened() for name, one in self._packed.items()}
        return Network(self.spec, {**self._outline.weights, **wide}, self._packed)

    def write(self, path: Path, tables: bytes = b"") -> None:
        """A file that an app will ship is written by `write_model`, which gives the `tables`."""
        manifest = {
            **self.manifest,
            "format": FORMAT,
            "checksums": _checksums({**self.members, WEIGHTS: self.weights.data}),
        }
        small = {**self.members, MANIFEST: json.dumps(manifest, sort_keys=True).encode()}
        if tables:
            small[TABLES] = tables
        with zipfile.ZipFile(path, "w") as archive:
            entry = _entry(WEIGHTS)
            header = _LOCAL_HEADER.size + len(WEIGHTS) + _ZIP64_EXTRA_BYTES + 4
            padding = -header % ALIGNMENT
            entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(entry, "w", force_zip64=True) as stream:
                stream.write(self.weights.data)
            for name, content in sorted(small.items()):
                # Graphs and the manifest are repetitive; the weights stay stored, to be mapped.
                method = zipfile.ZIP_STORED if name == TOKENIZER else zipfile.ZIP_DEFLATED
                archive.writestr(_entry(name), content, method)

    @classmethod
    def read(cls, source: ModelSource, *, leave_on_disk: bool = False) -> "ModelFile":
        """Check and read a file.

        Given a path, `leave_on_disk` leaves the weights for `open_engine` to read and check.
        """
        with _opened(source) as stream, zipfile.ZipFile(stream) as archive:
            manifest = _read_manifest(archive)
            names = manifest["checksums"].keys() - {WEIGHTS}
            members = {name: _read_small(archive, name) for name in names}
            path = os.path.realpath(source) if isinstance(source, str | os.PathLike) else None
            size = _seek_weights(stream, archive.getinfo(WEIGHTS))
            checksum = manifest["checksums"][WEIGHTS]
            _compare({**_checksums(members), WEIGHTS: checksum}, manifest["checksums"])
            weights: Array
            if path and leave_on_disk:
                disk = OnDisk(path, stream.tell(), size, checksum, _stamp(stream.fileno()))
                weights = np.memmap(stream, np.uint8, "r", disk.start, size)
            else:
                disk, weights = None, _read_weights(stream, size, checksum)
            file = cls(manifest, members, weights, path, disk)
            check_tensors(network := file.outline())
            if not network.is_consistent() or TOKENIZER not in members:
                raise ValueError("its manifest does not fit its content")
            return file


def _checksums(members: Mapping[str, Any]) -> dict[str, int]:
    return {name: zlib.crc32(content) for name, content in members.items()}


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # dated 1980, so the same model gives the same bytes
    entry.create_system = 3
    entry.external_attr = 0o644 << 16
    return entry


@contextmanager
def _opened(source: ModelSource) -> Iterator[IO[bytes]]:
    """Open a source, and turn whatever goes wrong while it is parsed into one clear error."""
    name = "The model"
    stream: IO[bytes]
    try:
        if isinstance(source, str | os.PathLike):
            name = os.fspath(source)
            stream = open(name, "rb")  # noqa: SIM115
        elif isinstance(source, bytes | bytearray | memoryview):
            stream = io.BytesIO(source)
        elif isinstance(source, Resource):
            stream = io.BytesIO(source.read_bytes())
        else:
            raise ModelFileError(
                f"A model is a path, bytes or a package resource, not {type(source).__name__}."
            )
    except (OSError, ValueError) as error:
        raise ModelFileError(
            f"{name} cannot be opened: {getattr(error, 'strerror', error)}. "
            "Give a file made by `edgebert convert SOURCE -o FILE`."
        ) from error
    with stream:
        try:
            yield stream
        except (ModelFileError, MemoryError):
            raise
        except Exception as error:  # zipfile, zlib and json each have their own ways to fail
            if getattr(error, "errno", None) == errno.ENOMEM:
                raise MemoryError(f"Memory ran out while {name} was read.") from error
            stream.seek(0)
            raise ModelFileError(f"{name} {_diagnose(stream.read(64), error)}") from error


def _diagnose(start: bytes, error: Exception) -> str:
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the model itself. Run `git lfs pull`."
    if WEIGHTS.encode() in start:
        return f"is damaged or cut short ({error}). Copy it again, or convert the model again."
    return (
        "is not an edgebert model file. Make one with `edgebert convert SOURCE -o FILE`, "
        "where SOURCE is a Hub name or a checkpoint's folder."
    )


def _read_manifest(archive: zipfile.ZipFile) -> Any:
    manifest = json.loads(_read_small(archive, MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError("its manifest is of another format")
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"The model file has format version {manifest['format_version']}, and this edgebert "
            f"reads up to {FORMAT_VERSION}. Upgrade edgebert."
        )
    for key, kind in _MANIFEST_TYPES.items():
        if not isinstance(manifest[key], kind):
            raise ValueError(f"its {key} is invalid")
    if not isinstance(manifest.get("targets", {}), dict):
        raise ValueError("its targets are invalid")
    return manifest


def _read_small(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    if size > _LARGEST_SMALL_MEMBER:
        raise ValueError("a member is implausibly large")
    with archive.open(name) as member:
        return member.read(size + 1)  # reaching the end makes zipfile check the CRC


def _seek_weights(stream: IO[bytes], entry: zipfile.ZipInfo) -> int:
    """Go to the weights, which zipfile would copy as it reads, and give their size."""
    file_size = stream.seek(0, os.SEEK_END)
    if entry.compress_type != zipfile.ZIP_STORED or entry.file_size > file_size:
        raise ValueError("its weights are compressed or incomplete")
    stream.seek(entry.header_offset)
    stream.seek(sum(_LOCAL_HEADER.unpack(stream.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
    return entry.file_size


def _fill(stream: Any, buffer: Array) -> memoryview:
    if stream.readinto(buffer.data) != len(buffer):
        raise ValueError("its weights are incomplete")
    return buffer.data


def _read_weights(stream: IO[bytes], size: int, checksum: int) -> Array:
    weights = aligned_bytes(size)
    _compare(zlib.crc32(_fill(stream, weights)), checksum)
    return weights


def _compare(found: object, stored: object) -> None:
    if found != stored:
        raise ValueError("a checksum does not match")
