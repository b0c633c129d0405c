"""One neutral description of an encoder, whatever family it came from.

Sizes are read off the weights; docs/file-format.md lists their names and shapes.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ids = NDArray[np.int64]

Task = Literal[
    "classification", "tagging", "embedding", "answering", "fill-mask", "multiple-choice"
]
Problem = Literal["single_label", "multi_label", "regression"]
Activation = Literal["gelu", "gelu_tanh", "relu", "silu", "tanh"]
Pooling = Literal["mean", "first", "max", "mean_sqrt_len", "weighted_mean", "last"]
# "int8" rounds a matrix and its input; "int8-weights" leaves the input in float.
Precision = Literal["int8", "int8-weights", "fp16", "fp32"]

TASKS: tuple[Task, ...] = get_args(Task)
SHORTEST_LIMIT = 8


@dataclass(frozen=True)
class Layer:
    """One pass through a block of weights. Shared layers name the same block."""

    block: str
    heads: int
    head_size: int


@dataclass(frozen=True)
class Head:
    """What is made of the last hidden states."""

    task: Task
    labels: tuple[str, ...] = ()
    problem: Problem = "single_label"
    # Follows `head.pooler`, or a masked-word head's `head.transform`.
    pooler_activation: Activation = "tanh"
    reranks: bool = False
    # The rest is for embeddings: a prompt, pooling, dense layers, then normalising.
    pooling: Pooling = "mean"
    normalize: bool = False
    prompts: Mapping[str, str] = field(default_factory=dict, hash=False)
    default_prompt: str | None = None  # a name in `prompts`
    include_prompt: bool = True  # whether pooling counts the prompt's tokens
    dense: tuple[Activation | None, ...] = ()  # what follows `head.dense0`, `head.dense1`, ...

    @property
    def reads_first_token(self) -> bool:
        """Whether it gives one output for a text, as opposed to one for each token."""
        return self.task in ("classification", "multiple-choice")

    def is_valid(self) -> bool:
        return (
            self.task in TASKS
            and self.problem in get_args(Problem)
            and self.pooling in get_args(Pooling)
            and all(type(flag) is bool for flag in (self.reranks, self.include_prompt))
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

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Spec":
        tuples: dict[str, Any] = {
            key: tuple(stored["head"].get(key, ())) for key in ("labels", "dense")
        }
        head = Head(**{**stored["head"], **tuples})
        layers = tuple(Layer(**layer) for layer in stored["layers"])
        return cls(**{**stored, "head": head, "layers": layers})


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
        return len(self.weights["embeddings.positions.weight"])

    @property
    def decoder(self) -> str:
        """The table whose rows score each word for a masked-word head."""
        return "head.decoder" if self.has("head.decoder") else "embeddings.words"

    def is_consistent(self) -> bool:
        """Whether the settings are ones we know, and fit the weights."""
        spec, head = self.spec, self.spec.head
        return (
            head.is_valid()
            and all(self.has(f"head.dense{index}") for index in range(len(head.dense)))
            and len(set(head.labels)) == len(self.weights.get("head.output.bias", ()))
            and type(spec.max_length) is int
            and SHORTEST_LIMIT <= spec.max_length <= self.positions
        )

    def float_weight(self, name: str) -> Floats:
        """A matrix or table as float32, with its int8 scales applied."""
        weight = self.weights[f"{name}.weight"].astype(np.float32, copy=False)
        scale = self.weights.get(f"{name}.scale")
        return weight if scale is None else weight * scale
