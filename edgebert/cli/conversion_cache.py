"""Let a checkpoint stand where a model file is expected, by converting it once."""

import hashlib
import re
from pathlib import Path

import edgebert
from edgebert.cli import terminal
from edgebert_runtime.cache import default_cache_dir
from edgebert_runtime.format.modelfile import is_model_file


def model_path(name: str, task: str | None = None) -> Path:
    if is_model_file(name):
        return Path(name)
    readable = re.sub(r"[^\w.-]", "_", Path(name).name)[:60]
    path = default_cache_dir() / "models" / f"{readable}-{_fingerprint(name, task)}.ebert"
    if not path.is_file():
        terminal.tell(f"Converting {name} once, to {path}")
        try:
            for note in edgebert.convert(name, path, task=task, progress=terminal.tell).notes:
                terminal.tell(f"note: {note}")
        except edgebert.InputError:
            # Windows will not replace a file that a quicker process has made and is reading.
            if not path.is_file():
                raise
    return path


def _fingerprint(name: str, task: str | None) -> str:
    """Changes with the release, and with any file of a folder. A Hub name is not asked again."""
    facts: list[object] = [edgebert.__version__, task, name]
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = [*folder.glob("*"), *folder.glob("*Pooling/*"), *folder.glob("*Dense/*")]
        stats = {file.resolve(): file.stat() for file in sorted(files) if file.is_file()}
        facts[2:] = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]
