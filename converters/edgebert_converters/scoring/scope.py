"""How well a classifier refuses the texts that are out of scope, and keeps the others."""

from collections import Counter

from edgebert_converters.data import Example
from edgebert_converters.data.problems import labels_of
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.outcomes import Labelled
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.classifier import Classifier, Prediction


class Scope:
    """`label` marks the rows that are out of scope. A model that has it may also refuse by it."""

    def __init__(self, classifier: Classifier, label: str | None) -> None:
        self._label, self._tells = label, classifier.info["tells_out_of_scope"]
        self._texts, self._refused = Counter[bool](), Counter[bool]()
        if label is not None and not (self._tells or any(map(self._is_label, classifier.labels))):
            raise InputError(
                "This model cannot tell when a text is out of scope, so leave out --out-of-scope. "
                "Classifiers from fit, train and distill can."
            )

    def excludes(self, example: Example) -> bool:
        return list(map(self._is_label, labels_of(example))) == [True]

    def count(self, result: Prediction, is_inside: bool) -> None:
        self._texts[is_inside] += 1
        self._refused[is_inside] += self._refuses(result)

    def outcome(self, example: Example, result: Prediction) -> Labelled:
        """For a text that is out of scope."""
        expected = labels_of(example)
        predicted = expected if self._refuses(result) else result.labels
        return Labelled(
            example, expected, predicted, result.score, result.familiarity, is_inside=False
        )

    def scores(self) -> Scores:
        scores: Scores = {}
        if (self._tells or self._label is not None) and self._texts[True]:
            scores["in_scope_kept"] = 1 - self._refused[True] / self._texts[True]
        if self._label is not None:
            if not self._texts[False]:
                raise InputError(f"No row has the label {self._label!r}. Check --out-of-scope.")
            scores["out_of_scope_count"] = self._texts[False]
            scores["out_of_scope_recall"] = self._refused[False] / self._texts[False]
        return scores

    def _refuses(self, result: Prediction) -> bool:
        return bool(result.out_of_scope) or any(map(self._is_label, result.labels))

    def _is_label(self, name: str) -> bool:
        return self._label is not None and name.strip().casefold() == self._label.strip().casefold()
