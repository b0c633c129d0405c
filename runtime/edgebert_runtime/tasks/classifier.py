"""Labels, or a value, for a text or a pair of texts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real

import numpy as np

from edgebert_runtime.encoder.numpy_ops import sigmoid, softmax
from edgebert_runtime.encoder.pooling import pool
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Familiarity, FittedHead, Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.familiarity import MIN_FAMILIARITY, Scale
from edgebert_runtime.tasks.fitted_head import linear_logits, read_fitted
from edgebert_runtime.tasks.model import Ran, as_batch, check_threshold, matched
from edgebert_runtime.tasks.text_model import TextModel


@dataclass(frozen=True)
class Prediction:
    """`label` is the likeliest label, `score` its probability, and `scores` has every label's.

    For a multi-label model, `labels` holds all that reach the threshold, likeliest first, and
    may be empty. A regression model has no probabilities: `value`, which `score` repeats, is
    its first output, and `scores` holds its outputs as they are.

    `familiarity` is the share of the model's held-out texts that looked stranger than this one,
    and `out_of_scope` whether that is under `min_familiarity`. Both are None for a file that
    cannot tell, such as a converted checkpoint.
    """

    label: str
    score: float
    scores: dict[str, float]
    truncated: bool
    labels: tuple[str, ...]
    value: float | None
    logits: tuple[float, ...]
    familiarity: float | None = None
    out_of_scope: bool | None = None


class Classifier(TextModel):
    task = "classification"

    def _prepare(self) -> None:
        self._multi_label = self.head.problem == "multi_label"
        self._fitted, familiarity = self.head.step(FittedHead), self.head.step(Familiarity)
        self._scale = None
        if familiarity:
            self._scale = Scale(familiarity, self._multi_label, self.tokenizer.vocab_size)
        self._skipped = self.unpooled_tokens(self.head.usage.prompt)

    def __call__(
        self,
        text: str,
        *,
        pair: str | None = None,
        threshold: float = 0.5,
        windows: bool = False,
        min_familiarity: float = MIN_FAMILIARITY,
    ) -> Prediction:
        """Classify one text. Past `max_length` it is cut, or with `windows` read in parts."""
        return self.batch(
            [text],
            pairs=None if pair is None else [pair],
            threshold=threshold,
            windows=windows,
            min_familiarity=min_familiarity,
        )[0]

    def batch(
        self,
        texts: Iterable[str],
        *,
        pairs: Iterable[str | None] | None = None,
        threshold: float = 0.5,
        windows: bool = False,
        min_familiarity: float = MIN_FAMILIARITY,
    ) -> list[Prediction]:
        """Classify many texts. The results are in input order, and the same as one by one."""
        self._check_limits(threshold, min_familiarity)
        firsts = as_batch(texts)
        seconds = [None] * len(firsts) if pairs is None else pairs
        inputs = matched(firsts, seconds, ("texts", "pairs"))
        decode = partial(self.decode, threshold=threshold, min_familiarity=min_familiarity)
        return self.process(inputs, partial(self.rows, windows=windows), decode)

    def decode(
        self, ran: Iterable[Ran], threshold: float = 0.5, min_familiarity: float = MIN_FAMILIARITY
    ) -> Iterator[Prediction]:
        for _, _, outputs in ran:
            scores, truncated = self._combine(outputs)
            logits, nearness = scores[: len(self.labels)], scores[-1]
            prediction = predict(logits, self.head, threshold, truncated)
            if self._scale:
                share = float(self._scale.share(logits, nearness))
                outside = bool(share < min_familiarity)
                prediction = replace(prediction, familiarity=share, out_of_scope=outside)
            yield prediction

    def vector(self, states: Array) -> Array:
        """What a fitted head reads of a row's hidden states."""
        return pool(states, self.head, self._weights, self._skipped)

    def _check_limits(self, threshold: float, min_familiarity: float) -> None:
        check_threshold(threshold)
        if not isinstance(min_familiarity, Real) or not 0 <= min_familiarity <= 1:
            raise InputError("min_familiarity must be a share, from 0 to 1.")
        if threshold != 0.5 and not self._multi_label:
            raise InputError(
                "threshold= applies to multi-label models. Leave it out, and compare the "
                "prediction's `score` with it yourself."
            )
        if min_familiarity != MIN_FAMILIARITY and self._scale is None:
            raise InputError(
                "This file cannot tell when a text is out of scope, so leave out min_familiarity=. "
                "Classifiers from fit, train and distill can."
            )

    def _scores(self, output: Array, row: Row) -> Array:
        """A row's logits. Where the file has a familiarity, the row's nearness follows them."""
        if self._fitted is None:
            scale = self._scale
            return np.append(output, scale.token_nearness(row.ids)) if scale else output
        vector = self.vector(output)
        if self._fitted.linear:
            return linear_logits(vector, self._weights, self._fitted.linear)
        return np.append(*read_fitted(vector, self._weights))

    def _combine(self, outputs: Iterable[tuple[Array, Row]]) -> tuple[Array, bool]:
        # One of many labels holds if any part of the text shows it; other heads judge the whole.
        for count, (output, row) in enumerate(outputs, start=1):
            scores = self._scores(output, row)
            if count == 1:
                combined = scores
            elif self._multi_label:
                combined = np.maximum(combined, scores)
            else:
                combined = combined + (scores.astype(np.float64) - combined) / count
        return combined, row.truncated


def predict(logits: Array, head: Head, threshold: float, truncated: bool) -> Prediction:
    names, raw = head.labels, tuple(logits.tolist())
    if head.problem == "regression":
        outputs = dict(zip(names, raw, strict=True))
        return Prediction(names[0], raw[0], outputs, truncated, (), raw[0], raw)

    multi_label = head.problem == "multi_label"
    scores = dict(zip(names, (sigmoid if multi_label else softmax)(logits).tolist(), strict=True))
    best = names[raw.index(max(raw))]
    chosen = [best]
    if multi_label:
        chosen = [name for name in names if scores[name] >= threshold]
        chosen.sort(key=scores.__getitem__, reverse=True)
    return Prediction(best, scores[best], scores, truncated, tuple(chosen), None, raw)
