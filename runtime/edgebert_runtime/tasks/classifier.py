"""Labels, or a value, for a text or a pair of texts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from edgebert_runtime.encoder.numpy_ops import sigmoid, softmax
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import run_lazily
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.model import Model, as_batch, check_threshold
from edgebert_runtime.text.windows import sliding_windows, text_parts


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

        rows = (
            (row, (number, row.truncated))
            for number, (text, pair) in enumerate(zip(firsts, seconds, strict=True))
            for row in self._rows(text, pair, windows)
        )
        predictions = []
        with self._engine.in_use() as run:
            for (_, truncated), outputs in groupby(run_lazily(run, rows), key=itemgetter(1)):
                logits = self._combine(logits for logits, _ in outputs)
                predictions.append(predict(logits, self._spec.head, threshold, truncated))
        return predictions

    def _rows(self, text: str, pair: str | None, windows: bool) -> Iterator[Row]:
        frame = self.tokenizer.frame
        _, ids = self._leading(text)
        pair_ids = None if pair is None else self._leading(pair)[1]
        if pair_ids is None:
            row = Row(*frame(ids, max_length=self.max_length))
        else:
            row = self._pair_row(ids, pair_ids)
        room = self.max_length - self.tokenizer.special_count(pair is not None)
        if not (windows and row.truncated):
            yield row
        elif pair is None or pair_ids is None:
            yield from (Row(*frame(window)) for window in self._windows(text, room))
        else:
            # The longer text of a pair slides; the shorter stays, in at most half of the room.
            first_slides = len(ids) > len(pair_ids)
            shorter = pair_ids if first_slides else ids
            fixed = shorter[: room // 2]
            for window in self._windows(text if first_slides else pair, room - len(fixed)):
                framed = frame(window, fixed) if first_slides else frame(fixed, window)
                yield Row(*framed[:2], truncated=len(fixed) < len(shorter))

    def _windows(self, text: str, size: int) -> Iterator[list[int]]:
        parts = (self.tokenizer.ids(part) for _, part in text_parts(text))
        return (window for window, _ in sliding_windows(parts, size))

    def _combine(self, window_logits: Iterator[Array]) -> Array:
        # One of many labels holds if any part of the text shows it; other heads judge the whole.
        several = self._spec.head.problem == "multi_label"
        combined = next(window_logits)
        for count, logits in enumerate(window_logits, start=2):
            if several:
                combined = np.maximum(combined, logits)
            else:
                combined = combined + (logits.astype(np.float64) - combined) / count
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
