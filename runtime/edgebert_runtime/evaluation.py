"""Score a model on labelled examples."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from edgebert_runtime import metrics
from edgebert_runtime.classifier import Classifier
from edgebert_runtime.datafiles import Example, LabelMatcher, label_number
from edgebert_runtime.errors import InputError
from edgebert_runtime.model import Model
from edgebert_runtime.tagger import Tagger
from edgebert_runtime.tags import spans

_CHUNK_EXAMPLES = 1024  # enough for texts of equal length to meet in a batch
_CHUNK_CHARACTERS = 1 << 20

Gold = TypeVar("Gold")


def chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Examples in parts of bounded size."""
    remaining = iter(examples)
    while True:
        chunk, characters = [], 0
        for example in islice(remaining, _CHUNK_EXAMPLES):
            chunk.append(example)
            characters += len(example.text) + len(example.pair or "")
            if characters > _CHUNK_CHARACTERS:
                break
        if not chunk:
            return
        yield chunk


def evaluate(model: Model, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
    """`count` and the task's metrics, as fractions. `options` go to a classifier's `batch`."""
    if isinstance(model, Tagger):
        return _evaluate_tagger(model, examples)
    if isinstance(model, Classifier):
        return _evaluate_classifier(model, examples, options)
    raise InputError("A bare encoder gives no labels to score. `edgebert train` gives it a head.")


def _labelled(
    examples: Iterable[Example], read: Callable[[Example], Gold], gold: list[Gold]
) -> Iterator[list[Example]]:
    for chunk in chunks(examples):
        gold += map(read, chunk)  # first, so that a wrong label is reported without a wait
        yield chunk
    if not gold:
        raise InputError("The data holds no examples. Check the file.")


def _evaluate_tagger(tagger: Tagger, examples: Iterable[Example]) -> dict[str, Any]:
    gold: list[list[str]] = []
    predicted: list[list[str]] = []
    for chunk in _labelled(examples, LabelMatcher(tagger.labels).tags, gold):
        predicted += tagger.tag_words([example.words or () for example in chunk])
    right = [
        a == b for both in zip(gold, predicted, strict=True) for a, b in zip(*both, strict=True)
    ]
    scores = metrics.entity_scores(list(map(spans, gold)), list(map(spans, predicted)))
    return {**scores, "accuracy": sum(right) / max(len(right), 1)}


def _evaluate_classifier(
    classifier: Classifier, examples: Iterable[Example], options: dict[str, Any]
) -> dict[str, Any]:
    matcher, problem = LabelMatcher(classifier.labels), classifier.info["problem"]
    by_problem: dict[str, tuple[Callable[[Example], Any], str, Callable[..., dict[str, Any]]]] = {
        "single_label": (matcher.one, "label", metrics.classification_scores),
        "multi_label": (matcher.several, "labels", metrics.multi_label_scores),
        "regression": (label_number, "value", metrics.regression_scores),
    }
    read, field, score = by_problem[problem]
    if problem == "regression" and len(classifier.labels) > 1:
        raise InputError("eval scores one value for each text, and this model gives several.")
    gold: list[Any] = []
    predicted: list[Any] = []
    truncated = 0
    for chunk in _labelled(examples, read, gold):
        texts, pairs = [example.text for example in chunk], [example.pair for example in chunk]
        results = classifier.batch(texts, pairs=pairs, **options)
        predicted += [getattr(result, field) for result in results]
        truncated += sum(result.truncated for result in results)
    return {**score(gold, predicted), "truncated": truncated}
