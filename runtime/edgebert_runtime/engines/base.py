"""What every engine offers."""

import platform
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Protocol

from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array

INPUT_IDS = "input_ids"
TYPE_IDS = "token_type_ids"
ATTENTION_MASK = "attention_mask"
# The inputs of the graphs that start after the embedding tables.
EMBEDDINGS = "embeddings"
MASK_BIAS = "mask_bias"
# The names of the graphs' free axes.
BATCH = "batch"
TOKENS = "tokens"

# Added to the scores of padding: low enough to silence a token, and still finite in fp16.
MASKED = -1e4


class Row(NamedTuple):
    """One model input, special tokens included."""

    ids: list[int]
    type_ids: list[int]
    truncated: bool = False


class Hardware(NamedTuple):
    name: str
    versions: str  # of the driver and the engine; compiled programs do not outlive them
    emulated: bool = False


def cpu_name() -> str:
    return f"{platform.machine()} CPU"


Run = Callable[[Sequence[Row]], list[Array]]


class Engine(Protocol):
    """Batching, padding and threads are an engine's own business."""

    name: str
    device: str
    survives_fork: bool = False
    hardware: Hardware | None = None  # where the model has a say in what is used

    def run(self, rows: Sequence[Row]) -> list[Array]:
        """One output for each row, of any lengths. May be called from several threads."""

    def warmup(self) -> None:
        """Do now what would otherwise slow a later call."""
        return

    def close(self) -> None:
        """Let go of what dropping the engine would not free."""
        return


class CpuEngine(Engine, Protocol):
    """An entry of the registry."""

    device: str = "cpu"
    tests_itself: ClassVar[bool] = False  # whether opening it runs the self-test

    def __init__(self, file: ModelFile, threads: int | None) -> None: ...

    @staticmethod
    def find() -> Hardware:
        """Load the engine's library, or raise an error that says what is missing."""

    @staticmethod
    def is_slow_here() -> bool:
        """Whether `auto` should try it last, whatever its place in the registry."""
        return False
