"""Read a model's output for one text as a set of answers that two models can be compared on."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgebert_converters.tasks import Measure, conversion_of
from edgebert_converters.verify.samples import Sample
from edgebert_runtime.encoder.numpy_ops import sigmoid, softmax
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.answering.spans import best_spans, context_tokens
from edgebert_runtime.tasks.tagging.entities import EntityReader, TagChooser
from edgebert_runtime.text.written_words import written_words
from edgebert_runtime.tokenizer import Tokenizer

# At odds closer than 60:40 the float model is undecided, and any rounding may tip it.
UNDECIDED_MARGIN = math.log(60 / 40)


class Answer(NamedTuple):
    """A label. `first:past` are the rows of `Reading.doubtful` that it rests on."""

    label: str
    first: int
    past: int
    text: str = ""


@dataclass(frozen=True)
class Reading:
    logits: Array  # [decisions, outputs]
    probabilities: Array | None = None
    answers: frozenset[Answer] = frozenset()
    doubtful: Array | None = None  # for each word, each label of many, or the one choice

    def doubts(self, answer: Answer) -> bool:
        return self.doubtful is not None and bool(self.doubtful[answer.first : answer.past].any())


def read_output(output: Array, sample: Sample, head: Head, tokenizer: Tokenizer) -> Reading:
    read = _READERS.get(conversion_of(head).measure)
    return read(output, sample, head, tokenizer) if read else Reading(np.atleast_2d(output))


def _read_label(output: Array, sample: Sample, head: Head, tokenizer: Tokenizer) -> Reading:
    return read_choice(output, head.labels)


def _read_label_set(output: Array, sample: Sample, head: Head, tokenizer: Tokenizer) -> Reading:
    present = [Answer(name, at, at + 1) for at, name in enumerate(head.labels) if output[at] >= 0]
    logits = output[None]
    return Reading(logits, sigmoid(logits), frozenset(present), abs(output) < UNDECIDED_MARGIN)


def read_choice(scores: Array, names: Sequence[str]) -> Reading:
    logits, best = scores[None], Answer(names[int(scores.argmax())], 0, 1)
    return Reading(logits, softmax(logits), frozenset([best]), _close_calls(logits))


def _read_span(output: Array, sample: Sample, head: Head, tokenizer: Tokenizer) -> Reading:
    """The best span, or no answer if the first token beats it."""
    context = sample.pair or ""
    tokens = next(context_tokens(tokenizer, context))
    # The same row again, with the context marked, shows where it lies and how much was cut.
    marked, _, _ = tokenizer.frame(
        tokenizer.ids(sample.text),
        [-1] * len(tokens),
        max_length=max(len(output), tokenizer.special_count(True)),
    )
    logits = output[np.flatnonzero(np.equal(marked, -1))]
    found = best_spans(logits, tokens[: len(logits)], 2)
    names = [f"{context[left:right]} ({left}-{right})" for left, right in found]
    choice = read_choice(np.array([output[0].sum(), *found.values()]), ["no answer", *names])
    return Reading(output, softmax(output.T), choice.answers, choice.doubtful)


def _read_entities(output: Array, sample: Sample, head: Head, tokenizer: Tokenizer) -> Reading:
    tokens, places = written_words(sample.text, tokenizer.pieces(sample.text))
    count = bisect_left(tokens, len(output) - tokenizer.special_count(False))
    logits = output[[token + tokenizer.prefix_length for token in tokens[:count]]]
    reader, starts = EntityReader(sample.text, TagChooser(head.labels)), [at for at, _ in places]
    entities = []
    for entity in reader.read(places[:count], logits) + reader.finish():
        first, past = bisect_left(starts, entity.start), bisect_left(starts, entity.end)
        # The words on either side decide where an entity ends, so it rests on them too.
        entities.append(Answer(entity.label, max(first - 1, 0), past + 1, entity.text))
    return Reading(logits, softmax(logits), frozenset(entities), _close_calls(logits))


def _close_calls(logits: Array) -> Array:
    near_best = logits > logits.max(axis=-1, keepdims=True) - UNDECIDED_MARGIN
    close: Array = near_best.sum(axis=-1) > 1
    return close


# The other measures compare numbers, not answers.
_READERS: dict[Measure, Callable[[Array, Sample, Head, Tokenizer], Reading]] = {
    "label": _read_label,
    "ranking": _read_label,
    "label set": _read_label_set,
    "entity": _read_entities,
    "answer span": _read_span,
}
