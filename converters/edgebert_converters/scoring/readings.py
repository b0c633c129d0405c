"""What a model made of a text, in a form that two models can be compared on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.sentences import Place

# At odds closer than 60:40 the float model is undecided, and any quantizing may tip it.
UNDECIDED_MARGIN = math.log(60 / 40)


class Text(NamedTuple):
    text: str
    pair: str | None = None


class Answer(NamedTuple):
    """A label, and its place: offsets in the text, or the label's number among many."""

    label: str
    start: int = 0
    end: int = 1
    text: str = ""


@dataclass(frozen=True)
class Reading:
    input: Text
    output: Array  # [decisions, outputs], as the graph gave it
    probabilities: Array | None = None
    answers: frozenset[Answer] | None = None  # None where the numbers are the answer
    close_calls: Sequence[Place] = ()  # the places of the decisions that could go either way
    runners_up: Sequence[Answer] = ()
    vector: Array | None = None
    words: Sequence[Place] = ()  # of a tagger's decisions

    def doubts(self, answer: Answer) -> bool:
        return any(start < answer.end and answer.start < end for start, end in self.close_calls)


def read_choice(text: Text, scores: Array, names: Sequence[str]) -> Reading:
    """The best of `names`."""
    logits, best = scores[None], Answer(names[int(scores.argmax())])
    close_calls = [(0, 1)] if are_close_calls(scores) else []
    return Reading(text, logits, softmax(logits), frozenset([best]), close_calls)


def are_close_calls(logits: Array) -> Array:
    near_best = logits > logits.max(axis=-1, keepdims=True) - UNDECIDED_MARGIN
    close: Array = near_best.sum(axis=-1) > 1
    return close
