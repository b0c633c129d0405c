"""The last hidden state of each token."""

from collections.abc import Mapping
from typing import Any

from edgebert.compat.embedder import Embedder
from edgebert.compat.pipelines.base import Cutting, Pipeline, Truncation


class FeatureExtraction(Pipeline[Embedder]):
    runs = Embedder
    converted_for = "embedding"

    def __call__(self, inputs: Any, **arguments: Any) -> Any:
        return self._results(inputs, arguments)

    def _run(
        self,
        texts: list[str],
        *,
        truncation: Truncation = None,
        max_length: int | None = None,
        tokenize_kwargs: Mapping[str, Any] | None = None,
    ) -> list[Any]:
        if tokenize_kwargs:
            given = {"truncation": truncation, "max_length": max_length, **tokenize_kwargs}
            return self._run(texts, **self.own_arguments(given))
        cutting = Cutting(self.model, truncation, max_length)
        states = [cutting.model.tokens(text, windows=cutting.windows) for text in texts]
        cutting.check(one.truncated for one in states)
        return [[one.vectors.tolist()] for one in states]
