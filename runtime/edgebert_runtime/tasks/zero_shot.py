"""Labels that the model was never trained on, from an NLI classifier or an embedder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from edgebert_runtime.cache import CacheDir
from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.errors import InputError, ModelFileError
from edgebert_runtime.format.modelfile import ModelSource
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.classifier import Classifier, Prediction, predict
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.loading import load
from edgebert_runtime.tasks.model import Model, Ran, as_batch, check_threshold

Labels = Iterable[str] | Mapping[str, str]

_HYPOTHESIS = "This example is {}."
_COSINE_SCALE = 20  # what sentence embedders are usually trained with
_PAIRS_AT_ONCE = 4096


class ZeroShot:
    """`model` is a loaded Classifier or Embedder, or else a file, which the keywords are for."""

    def __init__(
        self,
        model: Model | ModelSource,
        *,
        device: str | Sequence[str] = "cpu",
        engine: str = "auto",
        threads: int | None = None,
        cache_dir: CacheDir = None,
    ) -> None:
        if not isinstance(model, Model):
            model = load(model, device=device, engine=engine, threads=threads, cache_dir=cache_dir)
        self.model = model
        self._judge: _Entailment | _Similarity
        if isinstance(model, Embedder):
            self._judge = _Similarity(model)
        elif isinstance(model, Classifier):
            self._judge = _Entailment(model)
        else:
            raise ModelFileError(
                f"Zero-shot labels need an NLI classifier or an embedder, not a "
                f"{type(model).__name__}."
            )

    def __call__(
        self,
        text: str,
        labels: Labels,
        *,
        template: str | None = None,
        multi_label: bool = False,
        threshold: float = 0.5,
        windows: bool = True,
    ) -> Prediction:
        """Which of `labels` fits the text. A mapping gives each label its own wording.

        Each wording takes the place of `{}` in `template`. With `multi_label`, or with one label,
        each is judged alone, and the result's `labels` are those that reach `threshold`.
        `windows=False` cuts a text at the model's `max_length`.
        """
        return self.batch(
            [text],
            labels,
            template=template,
            multi_label=multi_label,
            threshold=threshold,
            windows=windows,
        )[0]

    def batch(
        self,
        texts: Iterable[str],
        labels: Labels,
        *,
        template: str | None = None,
        multi_label: bool = False,
        threshold: float = 0.5,
        windows: bool = True,
    ) -> list[Prediction]:
        """Label many texts. The results are in input order, and the same as one by one."""
        check_threshold(threshold)
        listed = as_batch(texts)
        claims = _claims(labels, self._judge.template if template is None else template)
        alone = multi_label or len(claims) == 1
        head = Head("classification", tuple(claims), "multi_label" if alone else "single_label")
        step = self._judge.texts_at_once(len(claims))
        return [
            predict(logits, head, threshold, truncated)
            for start in range(0, len(listed), step)
            for logits, truncated in self._judge.logits(
                listed[start : start + step], list(claims.values()), alone, windows
            )
        ]

    @property
    def device(self) -> str:
        return self.model.device

    @property
    def engine(self) -> str:
        return self.model.engine

    @property
    def info(self) -> dict[str, Any]:
        return self.model.info

    def warmup(self) -> None:
        self.model.warmup()

    def close(self) -> None:
        self.model.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Entailment:
    """Asks whether the text entails each claim."""

    template = _HYPOTHESIS

    def __init__(self, classify: Classifier) -> None:
        self._classify = classify
        names = [name.casefold() for name in classify.labels]
        yes = [at for at, name in enumerate(names) if name.startswith("entail")]
        no = [at for at in range(len(names)) if at not in yes]
        if len(no) > 1:
            no = [at for at in no if names[at].startswith("contradict")]
        if len(yes) != 1 or len(no) != 1:
            raise ModelFileError(
                "Zero-shot labels need an embedder, or an NLI classifier with the labels "
                "entailment and contradiction. If this is one, name its outputs in order with "
                "`edgebert convert --labels`."
            )
        self._yes, self._no = yes[0], no[0]

    def texts_at_once(self, claims: int) -> int:
        return max(1, _PAIRS_AT_ONCE // claims)

    def logits(
        self, texts: list[str], claims: list[str], alone: bool, windows: bool
    ) -> list[tuple[Array, bool]]:
        def decode(ran: Iterable[Ran]) -> Iterator[tuple[float, bool]]:
            for _, _, outputs in ran:
                found = [(self._support(logits, alone), one.row) for logits, one in outputs]
                # A label that is judged alone holds if any part of the text shows it.
                support = (np.max if alone else np.mean)([support for support, _ in found])
                yield float(support), found[0][1].truncated

        pairs = [(text, claim) for text in texts for claim in claims]
        found = self._classify.process(pairs, partial(self._classify.rows, windows=windows), decode)
        table = np.array(found, np.float64).reshape(len(texts), len(claims), 2)
        return [(row[:, 0], bool(row[:, 1].any())) for row in table]

    def _support(self, logits: Array, alone: bool) -> float:
        return float(logits[self._yes]) - (float(logits[self._no]) if alone else 0)


class _Similarity:
    """Compares the text's vector with each claim's."""

    template = "{}"

    def __init__(self, embed: Embedder) -> None:
        self._embed = embed
        self._last: tuple[list[str], Array, bool] = ([], np.empty(0), False)

    def texts_at_once(self, claims: int) -> int:
        return _PAIRS_AT_ONCE

    def logits(
        self, texts: list[str], claims: list[str], alone: bool, windows: bool
    ) -> list[tuple[Array, bool]]:
        known, vectors, cut = self._last
        if known != claims:  # an app asks about the same labels again and again
            embedded = self._embed.batch(claims)
            vectors = unit_length(np.array(embedded, np.float64))
            cut = any(one.truncated for one in embedded)
            self._last = claims, vectors, cut
        return [
            (_cosine_logits(vectors @ unit_length(one.vector), alone), cut or one.truncated)
            for one in self._embed.batch(texts, windows=windows)
        ]


def _cosine_logits(cosines: Array, alone: bool) -> Array:
    if not alone:
        return _COSINE_SCALE * cosines
    # Nothing calibrates a label judged alone, so its score is made the cosine itself.
    share = np.clip(cosines, 1e-6, 1 - 1e-6)
    log_odds: Array = np.log(share / (1 - share))
    return log_odds


def _claims(labels: Labels, template: str) -> dict[str, str]:
    """What is said of a text to give it each label."""
    if not isinstance(template, str) or "{}" not in template:
        raise InputError(f"The template needs a {{}} for the label, as in {_HYPOTHESIS!r}.")
    names = list(labels) if isinstance(labels, Mapping) else as_batch(labels, "labels")
    wordings = list(labels.values()) if isinstance(labels, Mapping) else names
    if not names or not all(isinstance(one, str) and one.strip() for one in (*names, *wordings)):
        raise InputError("Give one label or more, each as a string that is not blank.")
    if len(set(names)) < len(names):
        raise InputError("A label is given twice. Give each once.")
    if not isinstance(labels, Mapping):
        wordings = [name.replace("_", " ") for name in names]
    return {
        name: template.replace("{}", wording) for name, wording in zip(names, wordings, strict=True)
    }
