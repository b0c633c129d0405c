"""Pick one of several options, with a multiple-choice model."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.model import as_batch, matched
from edgebert_runtime.tasks.text_model import TextModel


@dataclass(frozen=True)
class Choice:
    """The likeliest option, its place and its probability. `scores` follows the options' order."""

    option: str
    index: int
    score: float
    scores: tuple[float, ...]
    truncated: bool
    logits: tuple[float, ...]


class Chooser(TextModel):
    task = "multiple-choice"

    def __call__(self, question: str, options: Iterable[str], *, windows: bool = True) -> Choice:
        """The model reads the question with each option in turn, as a pair."""
        return self.batch([question], [options], windows=windows)[0]

    def batch(
        self, questions: Iterable[str], options: Iterable[Iterable[str]], *, windows: bool = True
    ) -> list[Choice]:
        """Give each question its own list of options. The results are the same as one by one."""
        tasks = [
            (question, as_batch(listed, "options"))
            for question, listed in matched(questions, options, ("questions", "lists of options"))
        ]
        if any(len(listed) < 2 for _, listed in tasks):
            raise InputError("There is nothing to choose from. Give two options or more.")
        choices, scored = [], self._run_pairs(tasks, windows)
        for (_, listed), (outputs, truncated) in zip(tasks, scored, strict=True):
            logits = outputs[:, 0]
            best, scores = int(logits.argmax()), tuple(softmax(logits).tolist())
            raw = tuple(logits.tolist())
            choices.append(Choice(listed[best], best, scores[best], scores, any(truncated), raw))
        return choices
