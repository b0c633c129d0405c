"""Record the forward pass as a flat program, in the format of runtime/native/engine/program.h."""

import struct
from array import array
from dataclasses import dataclass

import numpy as np

from edgebert_runtime.encoder.forward import forward
from edgebert_runtime.encoder.relative import TABLE, projection, rows_by_offset
from edgebert_runtime.engines.native.interface import (
    ACTIVATIONS,
    KINDS,
    PROGRAM_VERSION,
    Operation,
)
from edgebert_runtime.format.modelfile import ALIGNMENT, ModelFile, aligned_bytes
from edgebert_runtime.format.spec import Activation, Array, Layer

_TABLES = ("embeddings.words", "embeddings.positions", "embeddings.segments")
_HEADER_WORDS = 6
_ABSENT = [0, 0, 0, 0]


@dataclass
class Step:
    """An activation, a sum or a gate joins the matmul that it follows."""

    register: int
    operation: Operation
    source: int
    operands: list[int]
    activation: str | None = None
    addend: int = 0
    gates: bool = False

    def words(self) -> list[int]:
        joined = [ACTIVATIONS.index(self.activation), self.addend, self.gates]
        is_matmul = self.operation == Operation.MATMUL
        return [self.operation, self.source, *(joined if is_matmul else ()), *self.operands]


def record(file: ModelFile) -> Array:
    recorder = Recorder(file)
    return recorder.program(forward(recorder, file.outline()))


class Recorder:
    """The encoder's operations. The loader checks their shapes."""

    def __init__(self, file: ModelFile) -> None:
        self._file, self._network = file, file.outline()
        self._steps: list[Step] = []
        self._constants = bytearray()
        self._offsets: dict[bytes, int] = {}  # of the constants, which layers share

    def program(self, output: Step) -> Array:
        """The bytes of a program that gives `output`."""
        self._step(Operation.OUTPUT, output)
        words = [word for step in self._steps for word in step.words()]
        words += [0] * (-(_HEADER_WORDS + len(words)) % (ALIGNMENT // 8))
        start, unplaced = 8 * (_HEADER_WORDS + len(words)), self._network.spec.unplaced_token
        positions = (0, -1) if unplaced is None else (1, unplaced)
        header = [PROGRAM_VERSION, len(self._steps), start, self._network.positions, *positions]
        program = aligned_bytes(start + len(self._constants))
        program[:start] = np.frombuffer(array("q", header + words), np.uint8)
        program[start:] = np.frombuffer(self._constants, np.uint8)
        return program

    def embed(self) -> Step:
        x = None
        for indices, name in enumerate(_TABLES):
            if x is None or self._network.has(name):
                x = self._step(Operation.LOOKUP, x, indices, *self._tensors(name, "weight scale"))
        assert x
        return x

    def linear(self, x: Step, name: str) -> Step:
        return self._matmul(self._quantized(x, name), name, 0, self._outputs(name))

    def gated(self, x: Step, name: str, kind: Activation) -> Step:
        x, half = self._quantized(x, name), self._outputs(name) // 2
        gates = self._matmul(x, name, half, half)
        units = self.add(gates, self.activation(self._matmul(x, name, 0, half), kind))
        units.gates = True
        return units

    def norm(self, x: Step, name: str) -> Step:
        epsilon = _double(self._network.spec.norm_epsilon)
        return self._step(Operation.NORM, x, epsilon, *self._tensors(name, "gain bias"))

    def add(self, x: Step, y: Step) -> Step:
        assert self._can_join(y)
        y.addend = x.register
        return y

    def activation(self, x: Step, kind: Activation) -> Step:
        assert self._can_join(x)
        x.activation = kind
        return x

    def attention(self, qkv: Step, layer: Layer, first_only: bool) -> Step:
        has_positions = layer.window or layer.rope_theta or self._network.spec.relative
        if first_only and not has_positions and self._is_int8(qkv, f"{layer.block}.qkv"):
            return self._folded_attention(layer)
        settings = (layer.heads, first_only, layer.window, _double(layer.rope_theta))
        return self._step(Operation.ATTENTION, qkv, *settings, *self._relative(layer))

    def neighbours(self, x: Step, count: int) -> Step:
        return self._step(Operation.NEIGHBOURS, x, count)

    def first_token(self, x: Step) -> Step:
        return self._step(Operation.FIRST_TOKEN, x)

    def mean_token(self, x: Step) -> Step:
        return self._step(Operation.MEAN_TOKEN, x)

    def drop_token_axis(self, x: Step) -> Step:
        return x

    def _step(self, operation: Operation, x: Step | None, *operands: int) -> Step:
        step = Step(len(self._steps) + 1, operation, x.register if x else 0, list(operands))
        self._steps.append(step)
        return step

    def _can_join(self, x: Step) -> bool:
        return x is self._steps[-1] and x.operation == Operation.MATMUL and not x.addend

    def _outputs(self, name: str) -> int:
        return int(self._network.weights[f"{name}.weight"].shape[-1])

    def _input_kind(self, name: str, precise: bool) -> str:
        kind: str = self._network.weights[f"{name}.weight"].dtype.name.replace("float16", "int16")
        return "int8_twice" if kind == "int8" and precise else kind

    def _quantized(self, x: Step, name: str) -> Step:
        kind = self._input_kind(name, precise=self._network.precision(name) != "int8")
        if kind == "int8" and x.activation in ("gelu", "gelu_tanh"):
            x.activation = "gelu_rough"
        smoothing = self._tensors(name, "smooth shift")
        return self._step(Operation.QUANTIZE, x, KINDS.index(kind), *smoothing)

    def _matmul(self, x: Step, name: str, first: int, columns: int) -> Step:
        tensors = self._tensors(name, "weight scale bias")
        return self._step(Operation.MATMUL, x, first, columns, *tensors)

    def _tensors(self, module: str, parts: str) -> list[int]:
        words = []
        for part in parts.split():
            entry = self._file.manifest["tensors"].get(f"{module}.{part}")
            words += _operand(*entry) if entry else _ABSENT
        return words

    def _is_int8(self, x: Step, name: str) -> bool:
        """Whether `x` is the last step, and nothing but the matmul by that matrix in int8."""
        return (
            self._can_join(x)
            and x.operands[2:] == self._tensors(name, "weight scale bias")
            and self._input_kind(name, precise=False) == "int8"
        )

    def _folded_attention(self, layer: Layer) -> Step:
        """In place of the last two steps, which would project every token for one query's sake."""
        name, width = f"{layer.block}.qkv", layer.heads * layer.head_size
        x = self._steps[self._steps[-2].source - 1]
        del self._steps[-2:]
        query = self._matmul(self._quantized(self.first_token(x), name), name, 0, width)
        values = self._precise_matmul(name, slice(2 * width, 3 * width))
        return self._step(Operation.FOLDED_ATTENTION, x, query.register, layer.heads, *values)

    def _constant(self, values: Array) -> list[int]:
        if (content := values.tobytes()) not in self._offsets:
            self._offsets[content] = len(self._constants)
            self._constants += content + bytes(ALIGNMENT + -values.nbytes % ALIGNMENT)
        return _operand(values.dtype.name, values.shape, self._offsets[content])

    def _relative(self, layer: Layer) -> list[int]:
        """The bias and the rows; then, with rows, their table and its projections."""
        if not (relative := self._network.spec.relative):
            return 2 * _ABSENT
        rows = rows_by_offset(relative, self._network.positions)
        if "bias" in relative.terms:
            table = self._file.copy_of(f"{TABLE}.weight")
            return self._constant(table.T[layer.head_numbers][:, rows]) + _ABSENT
        words = _ABSENT + self._constant(rows.astype(np.int32)) + self._tensors(TABLE, "weight")
        for term in ("keys", "queries"):
            if term in relative.terms:
                words += [1, *self._precise_matmul(*projection(self._network, layer, term))]
            else:
                words.append(0)
        return words

    def _precise_matmul(self, name: str, columns: slice) -> list[int]:
        return [
            KINDS.index(self._input_kind(name, precise=True)),
            *self._tensors(name, "smooth shift"),
            *(columns.start, columns.stop - columns.start),
            *self._tensors(name, "weight scale bias"),
        ]


def _double(value: float) -> int:
    """Its bits, as a word."""
    return int(struct.unpack("q", struct.pack("d", value))[0])


def _operand(dtype: str, shape: tuple[int, ...], offset: int) -> list[int]:
    return [KINDS.index(dtype), offset, shape[0], shape[1] if len(shape) > 1 else 1]
