"""Labels, or a value, for a text or a pair of texts."""

from collections.abc import Iterable, Iterator, Sequence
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
from edgebert_runtime.tasks.model import Input, Ran, as_batch, check_threshold, matched
from edgebert_runtime.tasks.text_model import TextModel, Window
from edgebert_runtime.text.utf16 import Utf16Counter


@dataclass(frozen=True)
class Prediction:
    """`label` is the likeliest label, `score` its probability, and `scores` has every label's.

    For a multi-label model, `labels` holds all that reach the threshold, likeliest first, and
    may be empty. A regression model has no probabilities: `value`, which `score` repeats, is
    its first output, and `scores` holds its outputs as they are.

    `familiarity` is the share of the model's held-out texts that looked stranger than this one,
    and `out_of_scope` whether that is under `min_familiarity`. Both are None for a file that
    cannot tell, such as a converted checkpoint.

    A classifier from few examples judges a much longer text by its passages. `text[start:end]` is
    then the one that is most like those examples.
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
    start: int | None = None
    end: int | None = None
    start_utf16: int | None = None
    end_utf16: int | None = None


class Classifier(TextModel):
    task = "classification"

    def _prepare(self) -> None:
        self._multi_label = self.head.problem == "multi_label"
        self._fitted, familiarity = self.head.step(FittedHead), self.head.step(Familiarity)
        # A fitted head's weights cancel each other, which in float32 would leave errors of 1e-4.
        self._weights = {name: w.astype(np.float64) for name, w in self._weights.items()}
        self._scale = None
        if familiarity:
            self._scale = Scale(familiarity, self._multi_label, self.tokenizer.vocab_size)
        self.example_tokens = familiarity and familiarity.example_tokens
        self._skipped = self.unpooled_tokens(self.head.usage.prompt)

    def __call__(
        self,
        text: str,
        *,
        pair: str | None = None,
        threshold: float = 0.5,
        windows: bool = True,
        min_familiarity: float = MIN_FAMILIARITY,
    ) -> Prediction:
        """Classify one text. All of it is read, unless `windows=False` cuts it at `max_length`."""
        return self._classify([(text, pair)], threshold, windows, min_familiarity)[0]

    def batch(
        self,
        texts: Iterable[str],
        *,
        pairs: Iterable[str | None] | None = None,
        threshold: float = 0.5,
        windows: bool = True,
        min_familiarity: float = MIN_FAMILIARITY,
    ) -> list[Prediction]:
        """Classify many texts. The results are in input order, and the same as one by one."""
        firsts = as_batch(texts)
        seconds = [None] * len(firsts) if pairs is None else pairs
        inputs = matched(firsts, seconds, ("texts", "pairs"))
        return self._classify(inputs, threshold, windows, min_familiarity)

    def _classify(
        self, inputs: Sequence[Input], threshold: float, windows: bool, min_familiarity: float
    ) -> list[Prediction]:
        self._check_limits(threshold, min_familiarity)
        decode = partial(self.decode, threshold=threshold, min_familiarity=min_familiarity)
        return self.process(inputs, partial(self.rows, windows=windows), decode)

    def rows(
        self, text: str, pair: str | None = None, *, windows: bool = True, prompt: str | None = None
    ) -> Iterator[tuple[Row, Window]]:
        places = []
        if windows and pair is None and self.example_tokens:
            # Its patterns take milliseconds to compile, which other classifiers' starts are spared.
            from edgebert_runtime.tasks.example_passages import like_examples

            places = like_examples(self.tokenizer, text, self.example_tokens)
        if not places:
            yield from super().rows(text, pair, windows=windows, prompt=prompt)
        for start, end in places:
            for row, _ in super().rows(text[start:end], prompt=prompt):
                yield row, Window(row, (start, end))

    def decode(
        self, ran: Iterable[Ran], threshold: float = 0.5, min_familiarity: float = MIN_FAMILIARITY
    ) -> Iterator[Prediction]:
        for text, _, outputs in ran:
            found = [(self._scores(output, window.row), window) for output, window in outputs]
            scores, best = found[0]
            share = self._share(scores)
            if best.passage:
                scores, best, share = self._of_passages(found)
            elif len(found) > 1:
                scores = self._combined(np.array([own for own, _ in found]))
                share = self._share(scores)
            prediction = predict(
                scores[: len(self.labels)], self.head, threshold, best.row.truncated
            )
            if share is not None:
                outside = bool(share < min_familiarity)
                prediction = replace(prediction, familiarity=share, out_of_scope=outside)
            if best.passage:
                (start, end), utf16 = best.passage, Utf16Counter(text)
                prediction = replace(
                    prediction, start=start, end=end, start_utf16=utf16(start), end_utf16=utf16(end)
                )
            yield prediction

    def vector(self, states: Array) -> Array:
        """What a fitted head reads of a row's hidden states."""
        return pool([states], self.head, self._weights, self._skipped)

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
        vector = self.vector(output).astype(np.float64)
        if self._fitted.linear:
            return linear_logits(vector, self._weights, self._fitted.linear)
        return np.append(*read_fitted(vector, self._weights))

    def _share(self, scores: Array) -> float | None:
        if self._scale is None:
            return None
        return float(self._scale.share(scores[: len(self.labels)], scores[-1]))

    def _of_passages(self, found: list[tuple[Array, Window]]) -> tuple[Array, Window, float]:
        """The passages that are in scope decide, or else the least strange one."""
        assert self._scale
        scores = np.array([own for own, _ in found])
        logits, nearness = scores[:, : len(self.labels)], scores[:, -1]
        shares = self._scale.share(logits, nearness)
        best = int(self._scale.typicality(logits, nearness).argmax())
        counted = (shares >= MIN_FAMILIARITY) | (np.arange(len(found)) == best)
        return self._combined(scores[counted]), found[best][1], float(shares[best])

    def _combined(self, logits: Array) -> Array:
        # One of many labels holds if any part of the text shows it; other heads judge the whole.
        return logits.max(axis=0) if self._multi_label else super()._combined(logits)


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
        ranked = sorted(range(len(names)), key=raw.__getitem__, reverse=True)
        chosen = [names[at] for at in ranked if scores[names[at]] >= threshold]
    return Prediction(best, scores[best], scores, truncated, tuple(chosen), None, raw)
