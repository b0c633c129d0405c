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
# A head of one matrix: its outputs are the logits, or each is one label's against the rest.
Linear = Literal["plain", "one_vs_rest"]
Unit = Literal["sentence", "paragraph", "window"]
# "int8" rounds a matrix and its input; "int8-weights" leaves the input in float.
Precision = Literal["int8", "int8-weights", "fp16", "fp32"]
# What relative positions add to a score: a number for each head, the query's product with a
# position key, or the key's product with a position query.
Term = Literal["bias", "keys", "queries"]

UNITS: tuple[Unit, ...] = get_args(Unit)
# A head's settings that say how best to use it. They are stored beside the spec, where a reader
# that does not know them passes over them, so they need no newer format version.
_USAGE = ("unit", "recase", "similarity")

SHORTEST_LIMIT = 8
SHORTEST_ROLE_LIMIT = 3  # for queries or documents alone: one token between the special ones
MOST_POSITIONS = 1 << 16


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
            and len(self.head_numbers) == self.heads > 0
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
class Head:
    """What is made of the last hidden states."""

    task: Task
    labels: tuple[str, ...] = ()
    problem: Problem = "single_label"
    pooler_activation: Activation = "tanh"  # follows `head.pooler` or `head.transform`
    transforms: bool = False  # `head.transform` and `head.norm` lead to the logits, and no pooler
    mean_pooled: bool = False  # a text's logits come from the mean of its tokens, not the first
    reranks: bool = False
    fitted: bool = False  # the graphs are an embedder's, and the head follows its pooling
    linear: Linear | None = None  # set if that head is SetFit's, and not fit's
    unit: Unit = "sentence"  # how much text a tagger reads at once
    recase: bool | None = None  # whether a tagger restores capitals; None if the file does not say
    # The rest is for embeddings: a prompt, pooling, dense layers, normalising, then the cut.
    # A classifier may have a prompt too.
    pooling: Pooling = "mean"
    normalize: bool = False
    prompts: Mapping[str, str] = field(default_factory=dict, hash=False)
    default_prompt: str | None = None  # a name in `prompts`
    include_prompt: bool = True  # whether pooling counts the prompt's tokens
    dense: tuple[Activation | None, ...] = ()  # what follows `head.dense0`, `head.dense1`, ...
    dimensions: int | None = None  # how many of a vector's first numbers are kept
    similarity: Similarity = "cosine"
    # Shorter limits than the spec's, for the two sides of a search.
    query_length: int | None = None
    document_length: int | None = None

    @property
    def usage(self) -> dict[str, Any]:
        """Those of its settings that are stored beside the spec, where they are set."""
        return {key: value for key in _USAGE if (value := getattr(self, key)) != getattr(Head, key)}

    @property
    def output(self) -> Output:
        return "states" if self.fitted else TASKS[self.task].output

    @property
    def prompt(self) -> str:
        """What stands before a text, unless a call says otherwise."""
        return "" if self.default_prompt is None else self.prompts[self.default_prompt]

    @property
    def dense_layers(self) -> int:
        return len(self.dense)

    @property
    def per_text(self) -> bool:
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
            and self.recase in (None, False, True)
            and all(type(flag) is bool for flag in (self.reranks, self.fitted, self.include_prompt))
            and self.transforms in (False, self.output.endswith("logits"))
            and self.mean_pooled in (False, self.per_text)
            and (
                not self.fitted
                or (
                    self.task == "classification"
                    and not self.reranks
                    and self.problem != "regression"
                )
            )
            and self.linear in (None, *(get_args(Linear) if self.fitted else ()))
            and _is_unset_or_count(self.dimensions, 1)
            and _is_unset_or_count(self.query_length, SHORTEST_ROLE_LIMIT)
            and _is_unset_or_count(self.document_length, SHORTEST_ROLE_LIMIT)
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
    # Residual connections carry sums past the norms. A norm still belongs to the step before it.
    pre_norm: bool = False
    gated: bool = False  # `expand` has a gate for each unit, which multiplies its activation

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


def _is_unset_or_count(value: object, least: int) -> bool:
    return value is None or (type(value) is int and value >= least)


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
    def uncut_vector_size(self) -> int:
        """Of an embedder's vectors, after its dense layers."""
        layers = self.spec.head.dense_layers
        return len(self.weights[f"head.dense{layers - 1}.bias"]) if layers else self.width

    @property
    def vector_size(self) -> int:
        return self.spec.head.dimensions or self.uncut_vector_size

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
