"""What the classes of all tasks share: loading, describing and closing a model."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import groupby
from typing import Any, ClassVar, Literal, NoReturn, Self, TypeVar

import numpy as np

from edgebert_runtime.cache import CacheDir
from edgebert_runtime.engines.base import Row, Run
from edgebert_runtime.engines.batching import TOKENS_AT_ONCE, run_lazily
from edgebert_runtime.engines.selection import PassedOver, open_engine
from edgebert_runtime.errors import EdgeBertError, InputError, ModelFileError
from edgebert_runtime.format.head import FittedHead, Head, Pool
from edgebert_runtime.format.info import describe
from edgebert_runtime.format.modelfile import ModelFile, ModelSource, ReplacedError
from edgebert_runtime.format.schema import after_graph
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.text.windows import sliding_windows, text_parts
from edgebert_runtime.tokenizer import Encoding, Tokenizer

Item = TypeVar("Item")
Other = TypeVar("Other")
Role = Literal["query", "document"]
Input = tuple[str, Any]  # a text, and its pair or None
Rows = Callable[[str, Any], Iterable[tuple[Row, Any]]]
Ran = tuple[str, Any, Iterable[tuple[Array, Any]]]  # an input, and the outputs of its rows

_STATES_AT_ONCE = 8192  # tokens, where a row's output is the hidden states of all of them


class Model:
    """A loaded model file. One object can serve many threads.

    `model` is a path, bytes or a package resource. `threads=None` uses every core.
    `cache_dir` holds what a GPU or an NPU compiles: None is the user's cache, False is off.
    """

    task: ClassVar[str]

    def __init__(
        self,
        model: ModelSource | ModelFile,
        *,
        device: str | Sequence[str] = "cpu",
        engine: str = "auto",
        threads: int | None = None,
        cache_dir: CacheDir = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "device": device,
            "engine": engine,
            "threads": threads,
            "cache_dir": cache_dir,
        }
        file = read_for_loading(model)
        try:
            self._open(file)
        except ReplacedError:
            assert file.path
            self._open(ModelFile.read(file.path))  # in one go, which a rename cannot disturb

    def _open(self, file: ModelFile) -> None:
        head = file.spec.head
        if head.task != self.task:
            raise ModelFileError(
                f"{type(self).__name__} cannot run this file: it holds "
                f"{TASKS[head.task].description}. edgebert.load picks the class that can. If its "
                f"checkpoint has a head for {self.task}, use `edgebert convert --task {self.task}`."
            )
        self._take(file.outline(), file.tokenizer(), file.manifest["origin"], file.copy_of)
        self._info = describe(file, self.tokenizer)
        self._engine = open_engine(file, **self._options)
        self._path = file.path

    @classmethod
    def without_engine(cls, network: Network, tokenizer: Tokenizer) -> Self:
        """For the converters, which run a model's `rows` themselves and `decode` the outputs."""
        model = cls.__new__(cls)
        model._take(network, tokenizer, {}, network.weights.__getitem__)
        return model

    def _take(
        self,
        network: Network,
        tokenizer: Tokenizer,
        origin: Mapping[str, Any],
        read: Callable[[str], Array],
    ) -> None:
        self._spec, self.tokenizer, self._origin = network.spec, tokenizer, origin
        self._weights = {name: read(name) for name in after_graph(network)}
        self.reads_pairs = TASKS[self.task].takes_pairs and reads_pairs(network, tokenizer)
        self._prepare()

    def _prepare(self) -> None:
        """Check the head and set up what the task needs, before an engine is started."""

    def rows(self, text: str, pair: Any = None) -> Iterator[tuple[Row, Any]]:
        """What the encoder reads of an input. Each row comes with what `decode` must know of it."""
        raise NotImplementedError

    def decode(self, ran: Iterable[Ran]) -> Iterator[Any]:
        """Each input's result."""
        raise NotImplementedError

    def process(
        self, inputs: Sequence[Input], rows: Rows, decode: Callable[[Iterable[Ran]], Iterable[Item]]
    ) -> list[Item]:
        """`rows` and `decode` are the model's own, with a call's options."""
        at_once = TOKENS_AT_ONCE if self.head.output.endswith("logits") else _STATES_AT_ONCE
        with self._engine.in_use() as run:
            return list(decode(run_inputs(run, inputs, rows, at_once)))

    @property
    def head(self) -> Head:
        return self._spec.head

    @property
    def device(self) -> str:
        """The device that really runs the model."""
        return self._engine.device

    @property
    def engine(self) -> str:
        """The engine that really runs the model."""
        return self._engine.name

    @property
    def passed_over(self) -> tuple[PassedOver, ...]:
        """The devices and engines that were tried first, and why each is not used."""
        return self._engine.passed_over

    @property
    def labels(self) -> tuple[str, ...]:
        return self._spec.head.labels

    @property
    def max_length(self) -> int:
        """The most tokens that the model reads at once, special tokens included."""
        return self._spec.max_length

    @property
    def info(self) -> dict[str, Any]:
        """Source, labels, licence, hash and verification report, ready for JSON."""
        return copy.deepcopy(self._info)

    def warmup(self) -> None:
        """Pay the costs of a first call now, and of compiling for every length."""
        ids = self.tokenizer.ids("Café")  # not ASCII, so the tokenizer loads its tables too
        self._engine.warmup()
        self._engine.run([Row(*self.tokenizer.frame(ids, max_length=self.max_length))])

    def close(self) -> None:
        """Wait for running calls, then free the engine."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the model by loading its file again."""
        if self._path is None:
            raise InputError(
                "Only a model loaded from a path can be sent to another process. Load it there."
            )
        return _reload, (type(self), self._path, self._info["hash"], self._options)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self._info.get('source')!r} on {self.device}, {self.engine}>"
        )

    def _leading(self, text: str) -> tuple[str, list[int]]:
        """The start of a text and its ids: all of it, or more than the model can read.

        Where the tokenizer truncates on the left, it is the end of the text.
        """
        ids: list[int] = []
        if self.tokenizer.truncates_left:
            for offset, part in reversed([*text_parts(text)]):
                ids[:0] = self.tokenizer.ids(part)
                if len(ids) > self.max_length:
                    return text[offset:], ids
            return text, ids
        for offset, part in text_parts(text):
            ids += self.tokenizer.ids(part)
            if len(ids) > self.max_length:
                return text[: offset + len(part)], ids
        return text, ids

    def _prompted(self, prompt: str, text: str) -> list[int]:
        """Tokenized together, as the prompt's last space may belong to the first word."""
        part, ids = self._leading(text)
        return self.tokenizer.ids(prompt + part) if prompt else ids

    def _windows(self, text: str, size: int, *, overlap: bool = True) -> Iterator[list[int]]:
        """All of a text's ids, `size` at a time."""
        parts = (self.tokenizer.ids(part) for _, part in text_parts(text))
        found = sliding_windows(parts, size, margin=None if overlap else 0, fill_last=overlap)
        return (window for window, _ in found)

    def _encoding(self, text: str) -> Encoding:
        """The tokens that the model reads of a text, with their offsets."""
        part, _ = self._leading(text)
        encoding = self.tokenizer.encode(part, max_length=self.max_length)
        if self.tokenizer.truncates_left and (skipped := len(text) - len(part)):
            moved = [(a + skipped, b + skipped) if b else (a, b) for a, b in encoding.offsets]
            return replace(encoding, offsets=moved)
        return encoding

    def _limit(self, role: Role | None) -> int:
        """The most tokens that the model reads of a text on one side of a search."""
        if role not in (None, "query", "document"):
            raise InputError(f'role must be "query" or "document", not {role!r}.')
        usage = self.head.usage
        stated = {"query": usage.query_length, "document": usage.document_length}.get(role or "")
        return min(stated or self.max_length, self.max_length)

    def unpooled_tokens(self, prompt: str) -> int:
        """How many of a row's first tokens pooling leaves out."""
        pool = self.head.step(Pool)
        if not prompt or pool is None or pool.include_prompt:
            return 0
        return self.tokenizer.prefix_length + len(self.tokenizer.ids(prompt))

    def _pair_row(self, ids: Sequence[int], pair_ids: Sequence[int]) -> Row:
        if not self.reads_pairs:
            raise InputError("This model was built for single texts. Leave out the pair.")
        return Row(*self.tokenizer.frame(ids, pair_ids, max_length=self.max_length))


def run_inputs(
    run: Run, inputs: Sequence[Input], rows: Rows, tokens_at_once: int = TOKENS_AT_ONCE
) -> Iterator[Ran]:
    """Each input with its rows' outputs. Rows of many inputs run together, a few at a time."""
    numbered = (
        (row, (number, place)) for number, one in enumerate(inputs) for row, place in rows(*one)
    )
    done = 0
    for number, outputs in groupby(run_lazily(run, numbered, tokens_at_once), lambda x: x[1][0]):
        yield from ((*one, ()) for one in inputs[done:number])  # these have no rows
        text, pair = inputs[number]
        yield text, pair, ((output, place) for output, (_, place) in outputs)
        done = number + 1
    yield from ((*one, ()) for one in inputs[done:])


def reads_pairs(network: Network, tokenizer: Tokenizer) -> bool:
    """Whether the encoder has a row for each segment that its tokenizer gives a pair."""
    segments = len(network.weights.get("embeddings.segments.weight", ()))
    lacks_a_segment = 0 < segments <= max(tokenizer.frame([0], [0])[1])
    # A fitted head learned from single texts.
    return not (lacks_a_segment or network.spec.head.step(FittedHead))


def read_for_loading(model: ModelSource | ModelFile) -> ModelFile:
    return model if isinstance(model, ModelFile) else ModelFile.read(model, leave_on_disk=True)


def _reload(kind: type[Model], path: str, identity: str, options: dict[str, Any]) -> Model:
    try:
        file = read_for_loading(path)
        if file.manifest["hash"] != identity:
            raise ModelFileError(f"{path} was replaced after it was loaded. Load it again.")
        return kind(file, **options)
    except EdgeBertError as error:
        import multiprocessing

        if multiprocessing.current_process().name == "MainProcess":
            raise
        return _failing(kind, error)


def _failing(kind: type[Model], error: EdgeBertError) -> Model:
    """A model that raises `error` when it is used.

    A pool's worker dies of an error in unpickling, and its caller then waits for ever. An error
    in the task is sent back.
    """

    def fail(model: Model, name: str) -> NoReturn:
        raise error

    model: Model = object.__new__(type(kind.__name__, (kind,), {"__getattr__": fail}))
    return model


def as_batch(texts: Iterable[Item], name: str = "texts") -> list[Item]:
    """Refuse the iterables that would silently be read as something else."""
    if isinstance(texts, str | bytes | Mapping | Set) or not isinstance(texts, Iterable):
        raise InputError(
            f"{name} must be a list of strings, not {type(texts).__name__}. "
            "For one text, call the model itself."
        )
    if hasattr(texts, "columns"):  # a DataFrame gives its columns' names
        raise InputError(f"{name} is a whole table. Pass one column, such as frame['text'].")
    listed = list(texts)
    is_text = name == "texts"  # a pair may be None
    for row, item in enumerate(listed):
        is_nan = (isinstance(item, float) and math.isnan(item)) or type(item).__name__ == "NAType"
        if is_nan or (item is None and is_text):
            raise InputError(
                f"Row {row} of {name}, counted from 0, is missing, and must be a str. Fill it in, "
                "or drop it."
            )
    return listed


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, int | float | np.floating) or not 0 <= threshold <= 1:
        raise InputError("threshold must be a probability, from 0 to 1.")


def check_count(count: int, name: str, least: int = 1) -> None:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < least:
        raise InputError(f"{name} must be a whole number from {least} up.")


def matched(
    firsts: Iterable[Item], seconds: Iterable[Other], names: tuple[str, str]
) -> list[tuple[Item, Other]]:
    """Two batches side by side."""
    left, right = as_batch(firsts, names[0]), as_batch(seconds, names[1])
    if len(left) != len(right):
        raise InputError(
            f"There are {len(left)} {names[0]} and {len(right)} {names[1]}. Match them."
        )
    return list(zip(left, right, strict=True))
