"""What is made of the encoder's last hidden states: a readout in the graph, then steps after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, get_args

from edgebert_runtime.format.tasks import TASKS, Output

Problem = Literal["single_label", "multi_label", "regression"]
Activation = Literal["gelu", "gelu_tanh", "relu", "silu", "tanh"]
Pooling = Literal["mean", "first", "max", "mean_sqrt_len", "weighted_mean", "last"]
Similarity = Literal["cosine", "dot", "euclidean", "manhattan"]
# A linear head's outputs are the logits, or each is one label's against the rest.
Linear = Literal["plain", "one_vs_rest"]
Unit = Literal["sentence", "paragraph", "window"]

UNITS: tuple[Unit, ...] = get_args(Unit)
SHORTEST_ROLE_LIMIT = 3  # for queries or documents alone: one token between the special ones


@dataclass(frozen=True)
class Readout:
    """The layers at the end of the graph."""

    activation: Activation = "tanh"  # follows `head.pooler` or `head.transform`
    transforms: bool = False  # `head.transform` and `head.norm` lead to the logits, and no pooler
    mean_pooled: bool = False  # a text's logits come from the mean of its tokens, not the first


@dataclass(frozen=True)
class Pool:
    mode: Pooling = "mean"
    include_prompt: bool = True


@dataclass(frozen=True)
class Dense:
    index: int
    activation: Activation | None

    @property
    def name(self) -> str:
        return f"head.dense{self.index}"


@dataclass(frozen=True)
class Normalize:
    """Scales a vector to length 1."""


@dataclass(frozen=True)
class Truncate:
    dimensions: int  # how many of a vector's first numbers are kept


@dataclass(frozen=True)
class FittedHead:
    """Gives logits for a vector: by one matrix as SetFit does, or else by `fit`'s kernel."""

    linear: Linear | None = None


@dataclass(frozen=True)
class Familiarity:
    """What a text is compared with, to tell whether it is out of scope."""

    held_out: tuple[float, ...]  # the typicalities of held-out texts, rising
    known_tokens: bytes = b""  # a bit for each token id. A fitted head needs none
    token_weight: float = 0.0
    # How long its examples were. If that is known, a much longer text is judged by its passages.
    example_tokens: int | None = None


Step = Pool | Dense | Normalize | Truncate | FittedHead | Familiarity  # in the order that they run
Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True)
class Usage:
    """How texts are put to the model, and how its vectors are compared."""

    prompts: Mapping[str, str] = field(default_factory=dict, hash=False)
    default_prompt: str | None = None  # a name in `prompts`
    # Shorter limits than the spec's, for the two sides of a search.
    query_length: int | None = None
    document_length: int | None = None
    similarity: Similarity = "cosine"
    unit: Unit = "sentence"  # how much text a tagger reads at once
    recase: bool | None = None  # whether a tagger restores capitals; None if the file does not say
    abstains: bool = False  # whether a question may get no answer, unless a call says otherwise

    @property
    def prompt(self) -> str:
        """What stands before a text, unless a call says otherwise."""
        return "" if self.default_prompt is None else self.prompts[self.default_prompt]

    def is_valid(self) -> bool:
        return (
            isinstance(self.prompts, dict)
            and all(isinstance(text, str) for text in self.prompts.values())
            and self.default_prompt in (None, *self.prompts)
            and is_unset_or_count(self.query_length, SHORTEST_ROLE_LIMIT)
            and is_unset_or_count(self.document_length, SHORTEST_ROLE_LIMIT)
            and self.similarity in get_args(Similarity)
            and self.unit in UNITS
            and self.recase in (None, False, True)
            and type(self.abstains) is bool
        )


@dataclass(frozen=True)
class Head:
    task: str  # a key of TASKS
    labels: tuple[str, ...] = ()
    problem: Problem = "single_label"
    reranks: bool = False
    readout: Readout = Readout()
    steps: tuple[Step, ...] = ()
    usage: Usage = Usage()

    def __post_init__(self) -> None:
        if TASKS[self.task].output == "states" and not self.step(Pool):
            object.__setattr__(self, "steps", (Pool(), *self.steps))

    @property
    def output(self) -> Output:
        """What the graph gives."""
        return "states" if self.step(Pool) else TASKS[self.task].output

    @property
    def per_text(self) -> bool:
        """Whether the graph gives one output for a text, as opposed to one for each token."""
        return self.output == "text logits"

    @property
    def dense_layers(self) -> list[Dense]:
        return [step for step in self.steps if isinstance(step, Dense)]

    def step(self, kind: type[Kind]) -> Kind | None:
        for step in self.steps:
            if isinstance(step, kind):
                return step
        return None

    def with_steps(self, *steps: Step) -> "Head":
        """These steps take the place of any of their kinds."""
        kinds = tuple(map(type, steps))
        kept = [step for step in self.steps if not isinstance(step, kinds)]
        ordered = sorted([*kept, *steps], key=lambda step: get_args(Step).index(type(step)))
        return replace(self, steps=tuple(ordered))

    def without(self, *kinds: type[Step]) -> "Head":
        return replace(self, steps=tuple(s for s in self.steps if not isinstance(s, kinds)))

    def with_readout(self, **settings: Any) -> "Head":
        return replace(self, readout=replace(self.readout, **settings))

    def with_usage(self, **settings: Any) -> "Head":
        return replace(self, usage=replace(self.usage, **settings))

    def is_valid(self) -> bool:
        fitted = self.step(FittedHead) is not None
        gives_labels = self.task == "classification" and self.problem != "regression"
        return (
            all(isinstance(label, str) for label in self.labels)
            and len(set(self.labels)) == len(self.labels)
            and bool(self.labels) == TASKS[self.task].output.endswith("logits")
            and self.problem in get_args(Problem)
            and type(self.reranks) is bool
            and (not self.reranks or (self.task == "classification" and len(self.labels) <= 2))
            and (not fitted or (gives_labels and not self.reranks))
            and self.readout.activation in get_args(Activation)
            and self.readout.transforms in (False, self.output.endswith("logits"))
            and self.readout.mean_pooled in (False, self.per_text)
            and all(map(_is_valid, self.steps))
            and self.usage.is_valid()
        )


def is_bare(head: Head, origin: Mapping[str, Any]) -> bool:
    """Whether an encoder has no head, and nothing of it comes from sentence-transformers."""
    return head == Head("embedding") and not origin.get("sentence_embedder")


def _is_valid(step: Step) -> bool:
    match step:
        case Pool(mode, include_prompt):
            return mode in get_args(Pooling) and type(include_prompt) is bool
        case Dense(_, activation):
            return activation in (None, *get_args(Activation))
        case Truncate(dimensions):
            return is_unset_or_count(dimensions, 1)
        case Familiarity():
            return is_unset_or_count(step.example_tokens, 1)
        case FittedHead(linear):
            return linear in (None, *get_args(Linear))
    return True


def is_unset_or_count(value: object, least: int) -> bool:
    return value is None or (type(value) is int and value >= least)
