"""The record that a task's module fills in. Each function's first argument is the task's model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from edgebert_converters.calls import Calls
from edgebert_converters.data import Example, ReadOptions, read_examples
from edgebert_converters.scoring.agreement import Agreement, Sides
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.readings import Reading, Text
from edgebert_converters.targets.rows import Taught, TrainingRow
from edgebert_converters.tasks import cells, texts
from edgebert_runtime.engines.base import Run
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import Model, Ran, run_inputs

Result = dict[str, Any]  # plain values, ready for JSON
Lines = Iterable[Sequence[object]]  # each a row of cells


def _read_labelled(path: str, reading: ReadOptions, multi_label: bool) -> Iterable[Example]:
    return read_examples(path, reading, labelled=True, allow_empty_labels=multi_label)


class Commands(NamedTuple):
    """What `run`, `eval` and `bench` do."""

    run: Callable[..., list[Result]]  # takes some examples, and the keywords
    show: Callable[[Example, Result], Lines]
    evaluate: Callable[..., Scores]  # takes the labelled examples, and the keywords
    keywords: tuple[str, ...] = ()  # the flags that go to `batch`, under the same names
    other_flags: tuple[str, ...] = ()  # those that the command itself acts on
    read: Callable[[str, ReadOptions, bool], Iterable[Example]] = _read_labelled  # eval's file
    reads_pairs: bool = False
    truncation_warning: str | None = "{count} of the texts were cut at {limit} tokens."
    calls: Calls = Calls()


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str  # for `--task`
    model: type[Model]
    commands: Commands

    # In a checkpoint.
    class_ending: str | None = None  # of transformers' class, if there is one for it alone
    saved_head: str | None  # its key among a family's heads; None for a bare encoder
    labels: tuple[str, ...] | None = None  # None where config.json names them
    pretraining: bool = False  # a head that only a pre-trained checkpoint holds

    # Verification.
    built_in: Callable[[bool], list[Text]] = texts.plain  # told whether the model reads pairs
    # Puts any texts into the task's form. Those that belong together stay together, in one fold.
    arrange: Callable[[Any, Sequence[Text]], Iterable[Text]] = lambda model, given: given
    own_texts: Callable[[Any, ReadOptions], list[Text]] | None = None  # from a file of its own kind
    verified_with: dict[str, Any] = field(default_factory=dict)  # keywords of the model's `rows`
    read: Callable[[Any, Sequence[Ran]], Iterable[Reading]]
    agree: Callable[[Head, Sides, float], Agreement]  # the number is the limit on the error
    # Chooses the defaults that only the converted model's answers can tell.
    settle: Callable[[Any, Sequence[Text]], Head] | None = None

    # Export.
    export_texts: Callable[[Any], list[Text]] = texts.for_ports
    # What a reference case holds beside its tokens, given the exported graph's output.
    export_case: Callable[[Any, Text, Array], Result] = lambda model, text, output: {
        "logits": cells.rounded(output)
    }
    split_logits: tuple[str, ...] = ()  # the outputs of an export that gives each logit apart

    # Training. Each example gives a list of rows.
    training_rows: Callable[[Any, Iterable[Taught]], Iterator[list[TrainingRow]]] | None = None
    teaches: bool = False  # whether `distill` can learn from it
    taught_with: dict[str, Any] = field(default_factory=dict)  # keywords of a teacher's `rows`
    finds_spans: bool = False  # a row's tokens compete to start and to end the answer

    def readings(
        self, model: Model, inputs: Sequence[Text], run: Run | None = None, **keywords: Any
    ) -> list[Reading]:
        """Through the model's own rows and decoding. `run` stands in for its engine."""

        def read(ran: Iterable[Ran]) -> Iterable[Reading]:
            return self.read(model, [(text, pair, list(outputs)) for text, pair, outputs in ran])

        rows = partial(model.rows, **keywords)
        if run is None:
            return model.process(inputs, rows, read)
        return list(read(run_inputs(run, inputs, rows)))
