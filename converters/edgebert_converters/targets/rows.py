"""What the training loop reads: token ids, and targets for some of the tokens."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edgebert_converters.data import Example, LabelMatcher, label_number
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.sentences import Place


class States(NamedTuple):
    """A row of `values` for each of `places`: starts in a text, or tokens of a student's row."""

    places: Sequence[int]
    values: Array


class TeacherOutput(NamedTuple):
    """A teacher's output for a text: one row of logits, or one for each of its `words`."""

    logits: Array
    words: Sequence[Place] = ()
    states: States | None = None


class TrainingRow(NamedTuple):
    """`teacher` and `gold` have a row for each of `tokens`. A classifier answers at token 0."""

    input: Row
    tokens: Sequence[int]
    teacher: Array | None
    gold: Array | None
    states: States | None = None


Taught = tuple[Example, TeacherOutput | None]


def has_label(example: Example) -> bool:
    return (example.label, example.tags, example.answers) != (None, None, None)


class LabelEncoder:
    """Reads an example's own label as a head's targets."""

    def __init__(self, head: Head) -> None:
        self._head, self._matcher = head, LabelMatcher(head.labels)
        self._index = {name: at for at, name in enumerate(head.labels)}
        self.tags = self._matcher.tags

    def check(self, examples: Iterable[Example]) -> None:
        """Raise now for a label that does not fit, rather than in the middle of a long run."""
        for example in filter(has_label, examples):
            (self.targets if self._head.per_text else self.tags)(example)

    def targets(self, example: Example) -> Array:
        targets = np.zeros((1, len(self._index)), np.float32)
        if self._head.problem == "single_label":
            targets[0, self._index[self._matcher.one(example)]] = 1
        elif self._head.problem == "multi_label":
            targets[0, [self._index[name] for name in self._matcher.several(example)]] = 1
        elif len(self._index) == 1:
            targets[0] = label_number(example)
        else:
            raise InputError("A label is one value, and the model gives several.")
        return targets
