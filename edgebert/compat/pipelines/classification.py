"""Labels for texts: a classifier's own, or the caller's."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from edgebert._loading import load
from edgebert.compat.arguments import SCORE_FUNCTIONS, stated_function
from edgebert.compat.pipelines.base import Cutting, Pipeline, Truncation
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.model import Model, as_batch, check_count
from edgebert_runtime.tasks.ranking import best_first
from edgebert_runtime.tasks.zero_shot import ZeroShot

_UNSET: Any = object()  # top_k=None asks for every label
_FUNCTIONS = {"sigmoid": "sigmoid", "softmax": "softmax", "none": "identity"}


class TextClassification(Pipeline[Classifier]):
    runs = Classifier
    converted_for = "classification"

    def __call__(self, inputs: Any, **arguments: Any) -> Any:
        found = self._results(inputs, arguments)
        # transformers wraps one text's result in a list, unless this very call has a top_k.
        return [found] if isinstance(inputs, str) and "top_k" not in arguments else found

    def _run(
        self,
        inputs: list[Any],
        *,
        top_k: int | None = _UNSET,
        function_to_apply: str | None = None,
        truncation: Truncation = None,
        max_length: int | None = None,
        padding: bool | str | None = None,  # it changes no score
    ) -> list[Any]:
        count = 1 if top_k is _UNSET else top_k
        if count is not None:
            check_count(count, "top_k")
        name = str(getattr(function_to_apply, "value", function_to_apply)).lower()
        if name not in _FUNCTIONS:
            raise InputError('function_to_apply must be "sigmoid", "softmax" or "none".')
        cutting = Cutting(self.model, truncation, max_length)
        if not inputs:
            return []
        apply = SCORE_FUNCTIONS[self._usual if function_to_apply is None else _FUNCTIONS[name]]
        texts, pairs = zip(*map(_text_and_pair, inputs), strict=True)
        predictions = cutting.model.batch(texts, pairs=pairs, windows=cutting.windows)
        cutting.check(one.truncated for one in predictions)
        labels = self.model.labels
        found = [
            [{"label": labels[at], "score": scores.item(at)} for at in best_first(scores, count)]
            for scores in apply(np.array([one.logits for one in predictions]))
        ]
        return [best for (best,) in found] if top_k is _UNSET else found

    @cached_property
    def _usual(self) -> str:
        by_problem = {"single_label": "softmax", "multi_label": "sigmoid"}
        known = by_problem.get(self.model.info["problem"])
        return known or stated_function(self.model, "pipeline", "function_to_apply")


def _text_and_pair(given: Any) -> tuple[str, str | None]:
    if isinstance(given, Mapping) and {"text"} <= set(given) <= {"text", "text_pair"}:
        return given["text"], given.get("text_pair")
    if isinstance(given, Mapping | list | tuple):
        raise InputError('Give a text, or a pair as {"text": ..., "text_pair": ...}.')
    return given, None


class ZeroShotClassification(Pipeline[Model]):
    runs = Model
    converted_for = None  # an embedder serves as well as an NLI classifier

    def __init__(self, task: str, model: Model, arguments: Mapping[str, Any]) -> None:
        self._label = ZeroShot(model)
        super().__init__(task, model, arguments)

    @classmethod
    def opened(cls, file: ModelFile, options: Mapping[str, Any]) -> Model:
        return load(file, **options)

    def __call__(self, sequences: Any, candidate_labels: Any = None, **arguments: Any) -> Any:
        if candidate_labels is not None:
            arguments["candidate_labels"] = candidate_labels
        return self._results(sequences, arguments)

    def _run(
        self,
        texts: list[str],
        *,
        candidate_labels: str | Iterable[str] | None = None,
        hypothesis_template: str | None = None,
        multi_label: bool = False,
        truncation: Truncation = None,
    ) -> list[Any]:
        # With an embedder there is no original to differ from, so its own length holds.
        limit = self.model.max_length if truncation and self.model.task == "embedding" else None
        cutting = Cutting(self.model, truncation, limit)
        if candidate_labels is None:
            if texts:
                raise InputError("Give candidate_labels: a list, or one string with commas.")
            return []
        if isinstance(candidate_labels, str):
            candidate_labels = filter(None, map(str.strip, candidate_labels.split(",")))
        labels = as_batch(candidate_labels, "candidate_labels")
        # By number, since transformers allows a label twice, and reads "_" as it stands.
        wordings = {str(at): str(label) for at, label in enumerate(labels)}
        predictions = self._label.batch(
            texts,
            wordings,
            template=_plain(hypothesis_template),
            multi_label=multi_label,
            windows=cutting.windows,
        )
        cutting.check(one.truncated for one in predictions)
        found = []
        for text, prediction in zip(texts, predictions, strict=True):
            scores = np.array(list(prediction.scores.values()))
            order = best_first(scores)
            ranked = {"labels": [labels[at] for at in order], "scores": scores[order].tolist()}
            found.append({"sequence": text, **ranked})
        return found


def _plain(template: str | None) -> str | None:
    """transformers fills a template with str.format, which also takes "{0}"."""
    try:
        return template and template.format("{}")
    except (AttributeError, LookupError, ValueError):
        raise InputError("hypothesis_template must be a text with one {} for the label.") from None
