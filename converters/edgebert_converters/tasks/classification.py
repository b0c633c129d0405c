"""Labels, or a value, for a text or a pair of texts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np

from edgebert_converters.calls import Calls
from edgebert_converters.data import Example, LabelMatcher, label_number
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.agreement import Agreement, Change, Sides, of_answers, share
from edgebert_converters.scoring.evaluation import labelled_chunks
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.outcomes import Labelled, Outcome
from edgebert_converters.scoring.readings import (
    UNDECIDED_MARGIN,
    Answer,
    Reading,
    Text,
    read_choice,
)
from edgebert_converters.scoring.scope import Scope
from edgebert_converters.targets.rows import LabelEncoder, Taught, TrainingRow, has_label
from edgebert_converters.tasks import cells, texts
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_runtime.errors import InputError, UnstatedProblemError, option
from edgebert_runtime.fitting.rows import name_as_text
from edgebert_runtime.format.head import FittedHead, Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.classifier import Classifier, Prediction
from edgebert_runtime.tasks.model import Ran

_LOW_LOGIT = -1.0
_NAMES_EXPORTED = 10


def read(model: Classifier, ran: Sequence[Ran]) -> Iterator[Reading]:
    for (text, pair, outputs), found in zip(ran, model.decode(ran), strict=True):
        reading = _read_prediction(Text(text, pair), found, model.head)
        if model.head.step(FittedHead):
            # The vectors must pass too, since a head with many labels is undecided on most texts.
            states = [output for output, _ in outputs]
            reading = replace(
                reading, output=np.concatenate(states), vector=model.vector(states[0])
            )
            if found.out_of_scope:  # its label is a guess, and rounding may pick another passage
                reading = replace(reading, close_calls=[(0, len(model.labels))])
        yield reading


def _read_prediction(text: Text, found: Prediction, head: Head) -> Reading:
    logits = np.array(found.logits, np.float32)
    if head.problem == "regression":
        return Reading(text, logits[None])
    if head.problem == "single_label":
        return read_choice(text, logits, head.labels)
    every = [Answer(name, at, at + 1) for at, name in enumerate(head.labels)]
    return Reading(
        text,
        logits[None],
        np.array([list(found.scores.values())]),
        frozenset(answer for answer in every if answer.label in found.labels),
        [(one.start, one.end) for one in every if abs(logits[one.start]) < UNDECIDED_MARGIN],
    )


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    if head.problem == "single_label":
        return of_answers("label", sides, head.labels)
    if head.problem == "multi_label":
        return of_answers("label set", sides, head.labels, multi_label=True)
    changed = tuple(
        Change(*before.input, _values(before), _values(after), undecided=False)
        for before, after in sides
        if not np.abs(after.output - before.output).max() <= 3 * limit
    )
    kept = share(len(sides) - len(changed), len(sides))
    return Agreement("value", kept, kept, changed=changed)


def _values(reading: Reading) -> tuple[str, ...]:
    return tuple(f"{value:.4g}" for value in reading.output[0])


def check_softmax(readings: Sequence[Reading]) -> None:
    """Training through a softmax keeps a text's logits around zero, and its best one above."""
    all_low = [reading.output.max() < _LOW_LOGIT for reading in readings]
    if np.mean(all_low) > 0.5:
        raise UnstatedProblemError(
            "config.json does not say how this model's labels are read, and on most texts all its "
            "logits are low, as a multi-label model's are. Convert it with "
            f"{option('problem', 'multi_label')}, or with {option('problem', 'single_label')} if a "
            "text has exactly one label."
        )


def sentence_pairs(with_pairs: bool) -> list[Text]:
    return [
        Text(*both)
        for passage, other in texts.neighbouring_passages()
        for at, (first, second) in enumerate(pairwise(passage.sentences))
        for both in ((first, second), (second, first), (first, other.sentences[at]))
    ]


def export_texts(model: Classifier) -> list[Text]:
    """A fitted head is undecided on texts unlike its examples, so some labels' names join them."""
    names = map(name_as_text, model.labels[:_NAMES_EXPORTED] if model.head.step(FittedHead) else ())
    return [*texts.for_ports(model), *(Text(name) for name in names if name)]


def export_case(model: Classifier, text: Text, output: Array) -> Result:
    found = model(text.text, pair=text.pair, windows=False)
    result, reading = asdict(found), _read_prediction(text, found, model.head)
    result = {key: result[key] for key in ("label", "score", "scores", "labels", "value")}
    logits = reading.output[0] if model.head.step(FittedHead) else output  # its graph gives states
    return {
        "logits": cells.rounded(logits),
        "close_call": bool(reading.close_calls),
        "result": result,
    }


def training_rows(model: Classifier, taught: Iterable[Taught]) -> Iterator[list[TrainingRow]]:
    encoder = LabelEncoder(model.head)
    for example, output in taught:
        row, _ = next(model.rows(example.text, example.pair, windows=False))
        gold = encoder.targets(example) if has_label(example) else None
        yield [TrainingRow(row, (0,), output.logits if output else None, gold)]


def run(model: Classifier, chunk: list[Example], **keywords: Any) -> list[Result]:
    texts, pairs = [example.text for example in chunk], [example.pair for example in chunk]
    found = model.batch(texts, pairs=pairs, **keywords)
    return [as_result(prediction, bool(model.example_tokens)) for prediction in found]


def as_result(prediction: Prediction, with_passage: bool = False) -> Result:
    """A model that never judges by passages gets no columns for one."""
    left_out = () if with_passage else ("start", "end", "start_utf16", "end_utf16")
    return {key: value for key, value in vars(prediction).items() if key not in left_out}


def show(example: Example, result: Result) -> Lines:
    if result["value"] is not None:
        shown = [f"{value:.4f}" for value in result["logits"]]
    elif result["out_of_scope"]:
        shown = ["(out of scope)", f"familiarity {result['familiarity']:.2f}"]
    else:
        scores = ", ".join(f"{result['scores'][label]:.4f}" for label in result["labels"])
        shown = [", ".join(result["labels"]) or "(no label)", scores]
    yield *shown, *cells.both_texts(example)


def evaluate(
    classifier: Classifier,
    examples: Iterable[Example],
    out_of_scope: str | None = None,
    outcomes: list[Outcome] | None = None,
    **options: Any,
) -> Scores:
    matcher, problem = LabelMatcher(classifier.labels), classifier.info["problem"]
    by_problem: dict[str, tuple[Callable[[Example], Any], str, Callable[..., Scores]]] = {
        "single_label": (matcher.one, "label", metrics.classification_scores),
        "multi_label": (matcher.several, "labels", metrics.multi_label_scores),
        "regression": (label_number, "value", metrics.regression_scores),
    }
    read, field, score = by_problem[problem]
    if problem == "regression" and len(classifier.labels) > 1:
        raise InputError("eval scores one value for each text, and this model gives several.")
    scope = Scope(classifier, out_of_scope)
    wanted: list[Any] = []  # None for a text that is out of scope
    gold: list[Any] = []
    predicted: list[Any] = []
    truncated = 0
    for chunk in labelled_chunks(
        examples, lambda e: None if scope.excludes(e) else read(e), wanted
    ):
        texts, pairs = [example.text for example in chunk], [example.pair for example in chunk]
        results = classifier.batch(texts, pairs=pairs, **options)
        for example, right, result in zip(chunk, wanted[-len(chunk) :], results, strict=True):
            scope.count(result, is_inside=right is not None)
            if right is not None:
                gold.append(right)
                predicted.append(getattr(result, field))
            if outcomes is not None:
                outside = right is None
                outcomes.append(
                    scope.outcome(example, result)
                    if outside
                    else Labelled.of(example, right, result)
                )
        truncated += sum(result.truncated for result in results)
    return {**score(gold, predicted), **scope.scores(), "truncated": truncated}


CLASSIFICATION = Task(
    name="classification",
    model=Classifier,
    commands=Commands(
        run,
        show,
        evaluate,
        keywords=("threshold", "windows", "min_familiarity", "out_of_scope"),
        reads_pairs=True,
        calls=Calls("optional"),
    ),
    class_ending="ForSequenceClassification",
    saved_head="classification",
    read=read,
    agree=agree,
    export_texts=export_texts,
    export_case=export_case,
    training_rows=training_rows,
    teaches=True,
    taught_with={"windows": False},  # as much as the student learns from
)
_OF_PRETRAINING = replace(
    CLASSIFICATION, built_in=sentence_pairs, pretraining=True, training_rows=None
)
CHOICES = (
    CLASSIFICATION,
    replace(
        _OF_PRETRAINING,
        name="next-sentence",
        class_ending="ForNextSentencePrediction",
        saved_head="next-sentence",
        labels=("is_next", "not_next"),
    ),
    replace(
        _OF_PRETRAINING,
        name="sentence-order",
        class_ending=None,
        saved_head="sentence-order",
        labels=("in_order", "swapped"),
    ),
)
