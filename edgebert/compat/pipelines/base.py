"""What all pipelines share: their arguments, and one input or many."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, ClassVar, Generic

from edgebert.compat.arguments import AnyModel, refuse_others, sentence_settings, shortened
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tasks.model import Model, as_batch, check_count

Truncation = bool | str | None


class Pipeline(Generic[AnyModel]):
    """`model` is the edgebert model that answers. A call's arguments overrule those given here."""

    runs: ClassVar[type[Model]]
    converted_for: ClassVar[str | None]  # a checkpoint's `--task`
    # A result for each input of a list. Its keywords are the arguments that the task takes.
    _run: Callable[..., list[Any]]

    def __init__(self, task: str, model: AnyModel, arguments: Mapping[str, Any]) -> None:
        if not isinstance(model, self.runs):
            raise InputError(
                f"The {task} pipeline runs edgebert.{self.runs.__name__}, and this model is "
                f"edgebert.{type(model).__name__}. Give model= its file."
            )
        if "prompt" in sentence_settings(model):
            raise InputError(
                "This model puts its sentence-transformers prompt before each text, and "
                'transformers would not. Call the model itself, or Reranker.predict with prompt="".'
            )
        self.model: AnyModel = model
        self.task, self.tokenizer = task, model.tokenizer
        self._arguments = dict(arguments)
        self._run([], **self.own_arguments(arguments))  # a wrong value is refused now

    @classmethod
    def opened(cls, file: ModelFile, options: Mapping[str, Any]) -> Model:
        return cls.runs(file, **options)

    @classmethod
    def own_arguments(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Those that `_run` takes. Any other that would have changed a result is refused."""
        names = cls._run.__kwdefaults__ or {}
        refuse_others({name: value for name, value in arguments.items() if name not in names})
        return {name: value for name, value in arguments.items() if name in names}

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        """One input gives a result, a list gives a list, and a generator gives a generator."""
        raise NotImplementedError  # each task has its own names and shapes around `_results`

    def _results(self, inputs: Any, arguments: Mapping[str, Any]) -> Any:
        arguments = {**self._arguments, **arguments}
        own = self.own_arguments(arguments)
        if isinstance(inputs, Iterator):
            check_count(size := arguments.get("batch_size") or 1, "batch_size")
            return self._stream(inputs, size, own)
        if is_one(inputs):
            return self._run([inputs], **own)[0]
        # A torch Dataset has no __iter__, and is read by index.
        return self._run(as_batch(inputs if isinstance(inputs, Iterable) else iter(inputs)), **own)

    def _stream(self, inputs: Iterator[Any], size: int, own: dict[str, Any]) -> Iterator[Any]:
        while part := list(islice(inputs, size)):
            yield from self._run(part, **own)

    def __repr__(self) -> str:
        return f"<{self.task} pipeline of {self.model!r}>"


def is_one(inputs: object) -> bool:
    many = isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
    return isinstance(inputs, str | bytes | Mapping) or not many


class Cutting(Generic[AnyModel]):
    """A tokenizer's `truncation` and `max_length`. Unless they ask for a cut, all is read."""

    def __init__(self, model: AnyModel, truncation: Truncation, max_length: int | None) -> None:
        if truncation not in (None, True, "longest_first", False, "do_not_truncate"):
            raise InputError("truncation must be True or False. Of a pair, the longer text is cut.")
        unasked = truncation is None and max_length is None
        self.windows = unasked or truncation in (False, "do_not_truncate")
        self.model = model
        if max_length is not None and not self.windows:
            self.model = shortened(model, max_length)
        self._too_soon = (max_length or 0) > self.model.max_length
        # transformers would read on, past the length that sentence-transformers' files state.
        self._cuts_elsewhere = max_length is None and "length" in sentence_settings(model)

    def check(self, truncated: Iterable[bool]) -> None:
        if (self._too_soon or self._cuts_elsewhere) and any(truncated):
            limit = self.model.max_length
            raise InputError(
                f"A text is longer than the {limit} tokens that this model reads at once. To cut "
                f"it there, give max_length={limit}. To read all of it, leave out truncation= and "
                "max_length=."
            )
