"""Order texts by how well they answer a query, with a model that reads both at once."""

import re
from collections.abc import Iterable, Sequence

from edgebert_runtime.errors import ModelFileError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import as_batch, check_count, matched
from edgebert_runtime.tasks.ranking import Match, ranked
from edgebert_runtime.tasks.text_model import TextModel

# Such as "no", "not_entailment" or "NotNext", but not "notable".
_NEGATIVE_LABEL = re.compile(
    r"(?i:not?|non)(?:$|[\W_]|[A-Z][a-z])"
    r"|(?i:neg|negative|false|contradiction|unrelated|(?:ir|non)relevant)$"
)


class Reranker(TextModel):
    """Opens any classifier of pairs that has one output or two."""

    task = "classification"

    def _prepare(self) -> None:
        if len(self.labels) > 2:
            raise ModelFileError(
                f"A reranker has one output or two, and this model has {len(self.labels)}. "
                "Open it as a Classifier, and sort by the label that you want."
            )

    def __call__(
        self, query: str, texts: Iterable[str], *, top_k: int | None = None, windows: bool = True
    ) -> list[Match]:
        """The texts, best first. A score is a logit: above 0 is likelier relevant than not.

        A long text has the score of its best window, unless `windows=False` cuts it.
        """
        return self.batch([query], [texts], top_k=top_k, windows=windows)[0]

    def batch(
        self,
        queries: Iterable[str],
        texts: Iterable[Iterable[str]],
        *,
        top_k: int | None = None,
        windows: bool = True,
    ) -> list[list[Match]]:
        """Rank a list of texts for each query. The results are the same as one by one."""
        if top_k is not None:
            check_count(top_k, "top_k")
        tasks = [
            (query, as_batch(listed))
            for query, listed in matched(queries, texts, ("queries", "lists of texts"))
        ]
        scored = self._run_pairs(tasks, windows)
        return [
            ranked(listed, relevance(logits, self.labels), truncated, top_k)
            for (_, listed), (logits, truncated) in zip(tasks, scored, strict=True)
        ]

    def _combined(self, logits: Array) -> Array:
        best: Array = logits[relevance(logits, self.labels).argmax()]
        return best


def relevance(logits: Array, labels: Sequence[str]) -> Array:
    """The one output; or of two, the log-odds of the second, unless its name is a negative."""
    if len(labels) == 1:
        return logits[..., 0]
    odds: Array = logits[..., 1] - logits[..., 0]
    return -odds if is_negative(labels[1]) else odds


def is_negative(label: str) -> bool:
    return bool(_NEGATIVE_LABEL.match(label))
