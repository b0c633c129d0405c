"""One neutral description of an encoder, whatever family it came from.

Sizes are read off the weights; schema.py declares their names and shapes.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from edgebert_runtime.format.tasks import TASKS, Output
from edgebert_runtime.format.tasks import Task as Task
from edgebert_runtime.format.versions import SETTINGS

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.int64]

Problem = Literal["single_label", "multi_label", "regression"]
Activation = Literal["gelu", "gelu_tanh", "relu", "silu", "tanh"]
Pooling = Literal["mean", "first", "max", "mean_sqrt_len", "weighted_mean", "last"]
Similarity = Literal["cosine", "dot", "euclidean", "manhattan"]
Unit = Literal["sentence", "paragraph", "window"]
# "int8" rounds a matrix and its input; "int8-weights" leaves the input in float.
Precision = Literal["int8", "int8-weights", "fp16", "fp32"]
# What relative positions add to a score: a number for each head, the query's product with a
# position key, or the key's product with a position query.
Term = Literal["bias", "keys", "queries"]

UNITS: tuple[Unit, ...] = get_args(Unit)
# A head's settings that say how best to use it. They are stored beside the spec, where a reader
# that does not know them passes over them, so they need no newer format version.
_USAGE = ("unit", "similarity")

SHORTEST_LIMIT = 8
MOST_POSITIONS = 1 << 16


@dataclass(frozen=True)
class Layer:
    """One pass through a block of weights. Shared layers name the same block."""

    block: str
    heads: int
    head_size: int
    # Each head's number before pruning, where it has to find its column of a shared table.
    kept_heads: tuple[int, ...] = ()

    @property
    def head_numbers(self) -> list[int]:
        return list(self.kept_heads or range(self.heads))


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
class Head:
    """What is made of the last hidden states."""

    task: Task
    labels: tuple[str, ...] = ()
    problem: Problem = "single_label"
    # Follows `head.pooler`, or a masked-word head's `head.transform`.
    pooler_activation: Activation = "tanh"
    reranks: bool = False
    fitted: bool = False  # by fit: the graphs are an embedder's, and the head follows its pooling
    unit: Unit = "sentence"  # how much text a tagger reads at once
    # The rest is for embeddings: a prompt, pooling, dense layers, then normalising.
    pooling: Pooling = "mean"
    normalize: bool = False
    prompts: Mapping[str, str] = field(default_factory=dict, hash=False)
    default_prompt: str | None = None  # a name in `prompts`
    include_prompt: bool = True  # whether pooling counts the prompt's tokens
    dense: tuple[Activation | None, ...] = ()  # what follows `head.dense0`, `head.dense1`, ...
    similarity: Similarity = "cosine"

    @property
    def usage(self) -> dict[str, Any]:
        """Those of its settings that are stored beside the spec, where they are set."""
        return {key: value for key in _USAGE if (value := getattr(self, key)) != getattr(Head, key)}

    @property
    def output(self) -> Output:
        return "states" if self.fitted else TASKS[self.task].output

    @property
    def dense_layers(self) -> int:
        return len(self.dense)

    @property
    def reads_first_token(self) -> bool:
        """Whether it gives one output for a text, as opposed to one for each token."""
        return self.output == "text logits"

    def is_valid(self) -> bool:
        return (
            self.task in TASKS
            and type(self.labels) is type(self.dense) is tuple
            and len(set(self.labels)) == len(self.labels)
            and bool(self.labels) == TASKS[self.task].output.endswith("logits")
            and self.problem in get_args(Problem)
            and self.pooler_activation in get_args(Activation)
            and self.pooling in get_args(Pooling)
            and self.similarity in get_args(Similarity)
            and self.unit in UNITS
            and all(type(flag) is bool for flag in (self.reranks, self.fitted, self.include_prompt))
            and (
                not self.fitted
                or (
                    self.task == "classification"
                    and not self.reranks
                    and self.problem != "regression"
                )
            )
            and (not self.reranks or (self.task == "classification" and len(self.labels) <= 2))
            and isinstance(self.prompts, dict)
            and all(isinstance(text, str) for text in self.prompts.values())
            and self.default_prompt in (None, *self.prompts)
            and all(kind in (None, *get_args(Activation)) for kind in self.dense)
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

    def to_json(self) -> dict[str, Any]:
        """Later versions' settings are left out where unset, since older readers refuse them."""
        stored = _set_fields(self)
        return {
            **stored,
            "head": {k: v for k, v in _set_fields(self.head).items() if k not in _USAGE},
            "layers": [*map(_set_fields, self.layers)],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], usage: Mapping[str, Any] = {}) -> "Spec":
        known = {key: usage[key] for key in _USAGE if key in usage}
        parts = {
            "head": Head(**_with_tuples(stored["head"]), **known),
            "layers": tuple(Layer(**_with_tuples(layer)) for layer in stored["layers"]),
        }
        if stored.get("relative") is not None:
            parts["relative"] = Relative(**_with_tuples(stored["relative"]))
        return cls(**{**stored, **parts})


def _set_fields(part: Spec | Head | Layer) -> dict[str, Any]:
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
            and type(spec.unplaced_token) in (int, type(None))
            and all(
                type(layer.heads) is type(layer.head_size) is int
                and len(layer.head_numbers) == layer.heads > 0
                for layer in spec.layers
            )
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
        )

    def float_weight(self, name: str) -> Floats:
        """A matrix or table as float32, with its int8 scales applied."""
        weight = self.weights[f"{name}.weight"].astype(np.float32, copy=False)
        scale = self.weights.get(f"{name}.scale")
        return weight if scale is None else weight * scale
