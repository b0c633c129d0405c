"""What a way of reaching a GPU or an NPU has to offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Ids

# From ids, segment ids and the attention mask to the model's output.
Program = Callable[[Ids, Ids, Ids], Array]


class Backend(ABC):
    name: str
    engine: ClassVar[str]
    extra: ClassVar[str]  # that installs what it imports
    needs_target: ClassVar[bool] = False  # whether `--target NAME` has to add its graph
    fixed_shapes = True

    def __init__(self, device: str) -> None:
        self.device = device

    @abstractmethod
    def find(self) -> Hardware:
        """Load the driver, or raise a DeviceError that says what is missing."""

    @abstractmethod
    def compile(self, file: ModelFile, length: int, folder: Path | None) -> Program:
        """A program for one row of `length` tokens. Leaves in `folder` what `restore` needs."""

    def restore(self, file: ModelFile, length: int, folder: Path) -> Program:
        return self.compile(file, length, folder)


def target_graph(target: str) -> str:
    """The member of a model file that holds a target's graph."""
    return f"graphs/{target}.onnx"
