"""The folder beside the output where unfinished work is kept."""

import hashlib
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edgebert_runtime.atomic import check_output
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Network


class Workspace:
    """Files are named by what they were made from, so other settings never resume or erase them."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f"{output.name}.work")
        self.checkpoint = self.folder / "refused-checkpoint"
        if self.folder.is_file():
            raise InputError(f"{self.folder} is in the way of the work folder. Move it.")

    def teacher_outputs(self, key: str) -> Path:
        path = self.folder / f"teacher-{key}.sqlite"
        check_output(path)  # makes the folder, which SQLite would not
        return path

    def training_state(self, key: str) -> Path:
        return self.folder / f"training-{key}.pt"

    def remove(self) -> None:
        """Remove what is ours. The folder stays if someone has put more in it."""
        shutil.rmtree(self.checkpoint, ignore_errors=True)
        with suppress(OSError):
            for pattern in ("teacher-*.sqlite*", "training-*.pt"):
                for path in self.folder.glob(pattern):
                    path.unlink()
            self.folder.rmdir()


def fingerprint(network: Network, facts: Iterable[object] = ()) -> str:
    digest = hashlib.sha256(ascii(network.spec).encode())
    for name in sorted(network.weights):
        digest.update(network.weights[name].ravel(order="K").data)
    for fact in facts:
        digest.update(ascii(fact).encode())
    return digest.hexdigest()[:16]
