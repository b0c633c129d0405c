"""Have the teacher label text for as long as its share of the time lasts."""

from collections.abc import Iterable, Iterator, Sequence

from edgebert_converters.data import Example
from edgebert_converters.options import Progress
from edgebert_converters.targets.rows import TeacherOutput
from edgebert_converters.training.budget import Budget, duration
from edgebert_converters.training.teacher import OutOfTimeError, Teacher

# The clock is read between chunks. They grow, since large ones fill their batches better.
_CHUNK_CHARACTERS, _GROWTH, _LARGEST_CHUNK = 4000, 0.1, 30_000
_SECONDS_BETWEEN_LINES = 15
# The shares of the time by which each kind of text is done. Where training is short of time,
# variants cost more than they teach.
_HELD_OUT, _AUGMENTED, _TRAINING = 0.08, 1 / 6, 1 / 3

Labelled = list[tuple[Example, TeacherOutput]]


class Labeller:
    """Outputs that an earlier run left cost no time, so a resumed run gets the same ones."""

    def __init__(
        self, teacher: Teacher, budget: Budget, progress: Progress, resuming: bool
    ) -> None:
        self._teacher, self._budget, self._progress = teacher, budget, progress
        self._early = budget.deadline(_HELD_OUT)
        self._middle, self._late = _AUGMENTED * budget.seconds, _TRAINING * budget.seconds
        if resuming and budget.limited:  # take just what the first run had time for
            self._early = self._middle = self._late = 0

    def held_out(self, examples: Sequence[Example]) -> list[Example]:
        found = self._label(examples, len(examples), "held-out", self._early, needed=True)
        return [example for example, _ in found]

    def training(self, examples: Sequence[Example], *, states: bool = False) -> Labelled:
        total = len(examples)
        return self._label(examples, total, "training", self._late, needed=True, states=states)

    def augmented(self, examples: Iterable[Example], total: int, *, states: bool) -> Labelled:
        return self._label(examples, total, "augmented", self._middle, needed=False, states=states)

    def _label(
        self,
        examples: Iterable[Example],
        total: int,
        what: str,
        deadline: float,
        *,
        needed: bool,
        states: bool = False,
    ) -> Labelled:
        """A prefix of the examples. If they are `needed`, it is never empty."""
        labelled: Labelled = []
        started = told = self._budget.spent
        self._progress(f"Labelling up to {total} {what} texts with the teacher")
        try:
            for chunk in _chunks(examples):
                self._teacher.cache.may_run = self._budget.spent < deadline or (
                    needed and not labelled
                )
                outputs = self._teacher.label(chunk)
                if states:
                    both = zip(outputs, self._teacher.states(chunk), strict=True)
                    outputs = [output._replace(states=own) for output, own in both]
                labelled += zip(chunk, outputs, strict=True)
                if (now := self._budget.spent) > told + _SECONDS_BETWEEN_LINES:
                    left = min(deadline - now, (now - started) * (total / len(labelled) - 1))
                    self._progress(f"Labelled {len(labelled)}; {duration(max(left, 0))} left")
                    told = now
        except OutOfTimeError:
            pass
        finally:
            self._teacher.cache.may_run = True
        return labelled


def _chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    chunk, characters, size = [], 0, float(_CHUNK_CHARACTERS)
    for example in examples:
        chunk.append(example)
        characters += len(example.text) + len(example.pair or "")
        if characters >= size:
            yield chunk
            chunk, characters, size = [], 0, min(size * (1 + _GROWTH), _LARGEST_CHUNK)
    if chunk:
        yield chunk
