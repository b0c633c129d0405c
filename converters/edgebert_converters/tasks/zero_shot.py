"""Labels that the model was never trained on. No file holds this task, so it has only commands."""

from collections.abc import Iterable
from typing import Any

from edgebert_converters.data import Example, LabelMatcher
from edgebert_converters.data.chunking import single_texts
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.evaluation import labelled_chunks
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.outcomes import Labelled, Outcome
from edgebert_converters.tasks.classification import as_result, show
from edgebert_converters.tasks.task import Commands, Result
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.zero_shot import ZeroShot


def run(model: ZeroShot, chunk: list[Example], **keywords: Any) -> list[Result]:
    texts = single_texts(chunk)
    if "labels" not in keywords:
        raise InputError("Zero-shot needs labels to choose from. Give --labels A,B.")
    return list(map(as_result, model.batch(texts, **keywords)))


def evaluate(
    model: ZeroShot,
    examples: Iterable[Example],
    labels: list[str] | None = None,
    outcomes: list[Outcome] | None = None,
    **options: Any,
) -> Scores:
    multi_label = options.get("multi_label", False)
    if labels is None:
        examples = list(examples)
        found = [example.label for example in examples]
        labels = list(dict.fromkeys(label for label in found if isinstance(label, str)))
        if (
            multi_label
            or len(labels) < 2
            or not all(any(map(str.isalpha, name)) for name in labels)
        ):
            raise InputError("The data does not spell out its labels. Name them with --labels.")
        labels = list({name.casefold(): name for name in reversed(labels)}.values())[::-1]
    matcher = LabelMatcher(labels)
    gold: list[Any] = []
    predicted: list[Any] = []
    truncated = 0
    for chunk in labelled_chunks(examples, matcher.several if multi_label else matcher.one, gold):
        results = model.batch(single_texts(chunk), labels, **options)
        predicted += [result.labels if multi_label else result.label for result in results]
        if outcomes is not None:
            outcomes += map(Labelled.of, chunk, gold[-len(chunk) :], results)
        truncated += sum(result.truncated for result in results)
    score = metrics.multi_label_scores if multi_label else metrics.classification_scores
    return {**score(gold, predicted), "truncated": truncated}


COMMANDS = Commands(
    run, show, evaluate, keywords=("labels", "template", "multi_label", "threshold", "windows")
)
