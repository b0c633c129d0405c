"""Have the teacher label text for as long as its share of the time lasts."""

from collections.abc import Iterable, Iterator, Sequence

from edgebert_converters.data import Example
from edgebert_converters.options import Progress
from edgebert_converters.targets.rows import TeacherOutput
from edgebert_converters.training.budget import Budget, duration
from edgebert_converters.training.teacher import OutOfTimeError, Teacher
from edgebert_runtime.progress import bar

# The clock is read between chunks. They grow, since large ones fill their batches better.
_CHUNK_CHARACTERS, _GROWTH, _LARGEST_CHUNK = 4000, 0.1, 30_000
_SECONDS_BETWEEN_LINES = 15
# The shares of the time by which each kind of text is done. Where training is short of time,
# variants cost more than they teach, but for a tagger's, which bring new names.
_HELD_OUT, _AUGMENTED, _TRAINING = 0.08, 1 / 6, 1 / 3

Labelled = list[tuple[Example, TeacherOutput]]


class Labeller:
    """Outputs that an earlier run left cost no time, so a resumed run gets the same ones."""

    def __init__(
        self, teacher: Teacher, budget: Budget, progress: Progress, resuming: bool
    ) -> None:
        self._teacher, self._budget, self._progress = teacher, budget, progress
        self._early = budget.deadline(_HELD_OUT)
        self._late = _TRAINING * budget.seconds
        self._middle = _AUGMENTED * budget.seconds if teacher.model.head.per_text else self._late
        if resuming and budget.limited:  # take just what the first run had time for
            self._early = self._middle = self._late = 0

    def held_out(self, examples: Sequence[Example], what: str = "held-out") -> list[Example]:
        found = self._label(examples, len(examples), what, self._early, needed=True)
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
            with bar("Labelling", 1) as reach:
                for chunk in _chunks(examples):
                    self._teacher.cache.may_run = self._budget.spent < deadline or (
                        needed and not labelled
                    )
                    labelled += zip(chunk, self._outputs(chunk, states), strict=True)
                    spent = (now := self._budget.spent) - started
                    left = max(min(deadline - now, spent * (total / len(labelled) - 1)), 0)
                    reach(spent / (spent + left) if left else 1)
                    if now > told + _SECONDS_BETWEEN_LINES:
                        self._progress(f"Labelled {len(labelled)}; {duration(left)} left")
                        told = now
        except OutOfTimeError:
            pass
        finally:
            self._teacher.cache.may_run = True
        return labelled

    def _outputs(self, chunk: Sequence[Example], states: bool) -> list[TeacherOutput]:
        outputs = self._teacher.label(chunk)
        if not states:
            return outputs
        both = zip(outputs, self._teacher.states(chunk), strict=True)
        return [output._replace(states=own) for output, own in both]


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
