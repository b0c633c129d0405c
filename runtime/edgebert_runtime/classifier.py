"""Labels, or a value, for a text or a pair of texts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edgebert_runtime.batching import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.model import Model, as_batch, check_threshold
from edgebert_runtime.numpy_ops import sigmoid, softmax
from edgebert_runtime.spec import Array, Head
from edgebert_runtime.windows import windows as split_into_windows


@dataclass(frozen=True)
class Prediction:
    """`label` is the likeliest label, `score` its probability, and `scores` has every label's.

    For a multi-label model, `labels` holds all that reach the threshold, likeliest first, and
    may be empty. A regression model has no probabilities: `value`, which `score` repeats, is
    its first output, and `scores` holds its outputs as they are.
    """

    label: str
    score: float
    scores: dict[str, float]
    truncated: bool
    labels: tuple[str, ...]
    value: float | None
    logits: tuple[float, ...]


class Classifier(Model):
    task = "classification"

    def __call__(
        self, text: str, *, pair: str | None = None, threshold: float = 0.5, windows: bool = False
    ) -> Prediction:
        """Classify one text. Past `max_length` it is cut, or with `windows` read in parts."""
        pairs = None if pair is None else [pair]
        return self.batch([text], pairs=pairs, threshold=threshold, windows=windows)[0]

    def batch(
        self,
        texts: Iterable[str],
        *,
        pairs: Iterable[str | None] | None = None,
        threshold: float = 0.5,
        windows: bool = False,
    ) -> list[Prediction]:
        """Classify many texts. The results are in input order, and the same as one by one."""
        check_threshold(threshold)
        firsts = as_batch(texts)
        seconds = [None] * len(firsts) if pairs is None else as_batch(pairs, "pairs")
        if len(seconds) != len(firsts):
            raise InputError(f"There are {len(firsts)} texts and {len(seconds)} pairs. Match them.")

        parts = [self._rows(*both, windows) for both in zip(firsts, seconds, strict=True)]
        outputs = iter(self._run([row for rows in parts for row in rows]))
        return [
            predict(
                self._combine(list(islice(outputs, len(rows)))),
                self._spec.head,
                threshold,
                truncated=rows[0].truncated,
            )
            for rows in parts
        ]

    def _rows(self, text: str, pair: str | None, windows: bool) -> list[Row]:
        tokenizer, limit = self.tokenizer, self.max_length
        ids = tokenizer.ids(text)
        pair_ids = None if pair is None else tokenizer.ids(pair)
        row = Row(*tokenizer.frame(ids, pair_ids, max_length=limit))
        if max(row.type_ids) >= self._segments > 0:
            raise InputError("This model was built for single texts. Leave out the pair.")
        if not (windows and row.truncated):
            return [row]

        room = limit - tokenizer.special_count(pair is not None)
        if pair_ids is None:
            spans = split_into_windows(len(ids), room)
            return [Row(*tokenizer.frame(ids[span.start : span.end])) for span in spans]
        # The longer text of a pair slides; the shorter stays, in at most half of the room.
        shorter, longer = sorted((ids, pair_ids), key=len)
        fixed = shorter[: room // 2]
        rows = []
        for span in split_into_windows(len(longer), room - len(fixed)):
            part = longer[span.start : span.end]
            framed = tokenizer.frame(part, fixed) if longer is ids else tokenizer.frame(fixed, part)
            rows.append(Row(*framed[:2], truncated=len(fixed) < len(shorter)))
        return rows

    def _combine(self, window_logits: list[Array]) -> Array:
        if len(window_logits) == 1:
            return window_logits[0]
        # One of many labels holds if any part of the text shows it; other heads judge the whole.
        combine = np.max if self._spec.head.problem == "multi_label" else np.mean
        combined: Array = combine(window_logits, axis=0)
        return combined


def predict(logits: Array, head: Head, threshold: float, truncated: bool) -> Prediction:
    names, raw = head.labels, tuple(logits.tolist())
    if head.problem == "regression":
        outputs = dict(zip(names, raw, strict=True))
        return Prediction(names[0], raw[0], outputs, truncated, (), raw[0], raw)

    several = head.problem == "multi_label"
    scores = dict(zip(names, (sigmoid if several else softmax)(logits).tolist(), strict=True))
    best = names[raw.index(max(raw))]
    chosen = [best]
    if several:
        chosen = [name for name in names if scores[name] >= threshold]
        chosen.sort(key=scores.__getitem__, reverse=True)
    return Prediction(best, scores[best], scores, truncated, tuple(chosen), None, raw)
