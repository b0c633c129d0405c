"""One neutral description of an encoder, whatever family it came from.

Sizes are read off the weights; schema.py declares their names and shapes.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from edgebert_runtime.format import stored_head
from edgebert_runtime.format.head import Activation as Activation
from edgebert_runtime.format.head import Head as Head
from edgebert_runtime.format.head import Truncate
from edgebert_runtime.format.packed import Packed
from edgebert_runtime.format.versions import SETTINGS

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.int64]

# "int8" quantizes a matrix and its input; "int8-weights" leaves the input in float.
Precision = Literal["int8", "int8-weights", "fp16", "fp32"]
# What relative positions add to a score: a number for each head, the query's product with a
# position key, or the key's product with a position query.
Term = Literal["bias", "keys", "queries"]

SHORTEST_LIMIT = 8
MOST_POSITIONS = 1 << 16
_MOST_HEADS = 1 << 12


@dataclass(frozen=True)
class Layer:
    """One pass through a block of weights. Shared layers name the same block."""

    block: str
    heads: int
    head_size: int
    # Each head's number before pruning, where it has to find its column of a shared table.
    kept_heads: tuple[int, ...] = ()
    window: int = 0  # how many tokens on each side a token attends to; 0 is all of them
    rope_theta: float = 0  # the base of its rotary positions' frequencies, if it has those

    @property
    def head_numbers(self) -> list[int]:
        return list(self.kept_heads or range(self.heads))

    def is_valid(self) -> bool:
        return (
            type(self.heads) is type(self.head_size) is type(self.window) is int
            and 0 < self.heads <= _MOST_HEADS
            and len(self.head_numbers) == self.heads
            and 0 <= self.window <= MOST_POSITIONS
            and type(self.rope_theta) in (int, float)
            and (self.rope_theta == 0 or (self.rope_theta > 0 and self.head_size % 2 == 0))
        )


@dataclass(frozen=True)
class Relative:
    """How the distance between two tokens enters attention. Far distances share a bucket."""

    terms: tuple[Term, ...]
    buckets: int
    max_distance: int

    @property
    def rows(self) -> int:
        return self.buckets if "bias" in self.terms else 2 * (self.buckets or self.max_distance)

    def is_valid(self) -> bool:
        return (
            self.terms in (("bias",), ("keys",), ("queries",), ("keys", "queries"))
            and type(self.buckets) is type(self.max_distance) is int
            and (self.buckets == 0 or self.buckets >= 4)
            and self.buckets // 2 + 1 < self.max_distance
        )


@dataclass(frozen=True)
class Spec:
    family: str
    layers: tuple[Layer, ...]
    activation: Activation
    norm_epsilon: float
    max_length: int
    head: Head
    # Matrices and tables that are not named here are fp32.
    precisions: Mapping[str, Precision] = field(default_factory=dict)
    # RoBERTa's padding token takes row 0 of the positions, and the others count from 1 without it.
    unplaced_token: int | None = None
    positions: int | None = None  # the most tokens, where there is no table of positions
    relative: Relative | None = None
    convolution: Activation | None = None  # of a convolution that runs beside the first layer
    # Residual connections carry sums past the norms. A norm still belongs to the step before it.
    pre_norm: bool = False
    gated: bool = False  # `expand` has a gate for each unit, which multiplies its activation

    def to_json(self) -> dict[str, Any]:
        """Later versions' settings are left out where unset, since older readers refuse them."""
        layers = [*map(_set_fields, self.layers)]
        return {**_set_fields(self), "head": stored_head.in_spec(self.head), "layers": layers}

    def to_manifest(self) -> dict[str, Any]:
        return {"spec": self.to_json(), **stored_head.beside_spec(self.head)}

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> "Spec":
        stored = manifest["spec"]
        parts = {
            "head": stored_head.read_head(manifest),
            "layers": tuple(Layer(**_with_tuples(layer)) for layer in stored["layers"]),
        }
        if stored.get("relative") is not None:
            parts["relative"] = Relative(**_with_tuples(stored["relative"]))
        return cls(**{**stored, **parts})


def _set_fields(part: Spec | Layer) -> dict[str, Any]:
    defaults = {
        f.name: f.default_factory() if callable(f.default_factory) else f.default
        for f in fields(part)
    }
    return {k: v for k, v in asdict(part).items() if k in SETTINGS[1] or v != defaults[k]}


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in stored.items()}


@dataclass(frozen=True)
class Network:
    """A spec with its weights. Conversion passes map one network to another."""

    spec: Spec
    weights: Mapping[str, Array]
    # The int8 weights that a file stores in fewer bits, and those bits.
    packed: Mapping[str, Packed] = field(default_factory=dict)

    def with_head(self, head: Head) -> "Network":
        return replace(self, spec=replace(self.spec, head=head))

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.weights

    def precision(self, name: str) -> Precision:
        return self.spec.precisions.get(name, "fp32")

    @property
    def positions(self) -> int:
        """The most tokens that the encoder can read."""
        if not self.has("embeddings.positions"):
            return self.spec.positions or 0
        rows = len(self.weights["embeddings.positions.weight"])
        return rows - (self.spec.unplaced_token is not None)

    @property
    def width(self) -> int:
        return len(self.weights[f"{self.spec.layers[-1].block}.qkv.weight"])

    @property
    def uncut_vector_size(self) -> int:
        """Of an embedder's vectors, after its dense layers."""
        layers = self.spec.head.dense_layers
        return len(self.weights[f"{layers[-1].name}.bias"]) if layers else self.width

    @property
    def vector_size(self) -> int:
        cut = self.spec.head.step(Truncate)
        return cut.dimensions if cut else self.uncut_vector_size

    @property
    def convolution_size(self) -> int:
        """How many tokens the convolution reads for each."""
        return len(self.weights["convolution.weight"]) // self.width

    @property
    def decoder(self) -> str:
        """The table whose rows score each word for a masked-word head."""
        return "head.decoder" if self.has("head.decoder") else "embeddings.words"

    def is_consistent(self) -> bool:
        """Whether the settings are ones we know. `schema.check_tensors` checks the weights."""
        spec = self.spec
        return (
            spec.head.is_valid()
            and spec.activation in get_args(Activation)
            and spec.convolution in (None, *get_args(Activation))
            and type(spec.norm_epsilon) in (int, float)
            and spec.norm_epsilon > 0
            and type(spec.max_length) is int
            and SHORTEST_LIMIT <= spec.max_length <= self.positions
            and self.vector_size <= self.uncut_vector_size
            and type(spec.unplaced_token) in (int, type(None))
            and type(spec.pre_norm) is type(spec.gated) is bool
            and (spec.positions or 0) <= MOST_POSITIONS
            and all(layer.is_valid() for layer in spec.layers)
            and len(set(spec.layers)) == len({layer.block for layer in spec.layers})
            and self._convolution_fits()
            and self._relative_positions_fit()
        )

    def _convolution_fits(self) -> bool:
        """It reads an odd number of whole tokens."""
        width = self.width
        return (
            not self.spec.convolution
            or len(self.weights["convolution.weight"]) % (2 * width) == width
        )

    def _relative_positions_fit(self) -> bool:
        if (relative := self.spec.relative) is None:
            return True
        rows, columns = self.weights["embeddings.relative.weight"].shape
        return (
            relative.is_valid()
            and rows == relative.rows
            and all(0 <= at < columns for layer in self.spec.layers for at in layer.head_numbers)
            and self.positions <= MOST_POSITIONS
            and not any(layer.window or layer.rope_theta for layer in self.spec.layers)
        )

    def float_weight(self, name: str) -> Floats:
        """A matrix or table as float32, with its int8 scales applied."""
        weight = self.weights[f"{name}.weight"].astype(np.float32, copy=False)
        scale = self.weights.get(f"{name}.scale")
        return weight if scale is None else weight * scale
