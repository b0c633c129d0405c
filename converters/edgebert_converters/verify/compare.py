"""Measure how far one model's outputs are from the float model's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from edgebert_converters.verify.answers import Reading, read_choice, read_output
from edgebert_converters.verify.samples import Sample
from edgebert_converters.verify.suiting import weighs_rivals
from edgebert_converters.verify.vectors import Weights, best_words, mean_cosine, sentence_vectors
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.reranker import relevance
from edgebert_runtime.text.tags import split_tag
from edgebert_runtime.tokenizer import Tokenizer

_GIVES_STATES = ("embedding", "fill-mask")
_TOP_WORDS = 3
# A text's vector may lose this share of what a token's state may: 0.9985 for the usual 0.99.
_SENTENCE_SHARE = 0.15
_ONE_CHOICE = Head("classification")


@dataclass(frozen=True)
class Change:
    """A text whose answer differs. `before` is the float model's."""

    text: str
    pair: str | None
    before: tuple[str, ...]
    after: tuple[str, ...]
    undecided: bool


@dataclass(frozen=True)
class LabelAgreement:
    count: int  # how often the float model gave it
    agreement: float


@dataclass(frozen=True)
class Comparison:
    """`agreement` leaves out what the float model is undecided on; `raw_agreement` does not."""

    agreement: float
    raw_agreement: float
    logit_error: float
    logit_error_limit: float
    undecided: int = 0
    mean_probability_error: float | None = None
    max_probability_error: float | None = None
    labels: dict[str, LabelAgreement] = field(default_factory=dict)
    unseen_labels: tuple[str, ...] = ()
    changed: tuple[Change, ...] = ()
    sentence_cosine: float | None = None

    def faults(self, min_agreement: float) -> list[str]:
        """Why this does not pass. Written so that NaN never passes."""
        faults = []
        if not self.agreement >= min_agreement:
            faults.append(f"agreement is {self.agreement:.4f}, under {min_agreement:g}")
        least = 1 - _SENTENCE_SHARE * (1 - min_agreement)
        if self.sentence_cosine is not None and not self.sentence_cosine >= least:
            faults.append(f"the sentence cosine is {self.sentence_cosine:.4f}, under {least:g}")
        if not self.logit_error <= self.logit_error_limit:
            faults.append(
                f"the logit error is {self.logit_error:.3g}, over {self.logit_error_limit:.3g}"
            )
        return faults


def compare(
    head: Head,
    tokenizer: Tokenizer,
    samples: Sequence[Sample],
    reference: Sequence[Array],
    outputs: Sequence[Array],
    max_logit_error: float | None = None,
    weights: tuple[Weights, Weights] | None = None,
) -> Comparison:
    """Only with both sides' `weights` are hidden states made into vectors or words."""
    before, after = (
        [
            read_output(out, sample, head, tokenizer)
            for out, sample in zip(side, samples, strict=True)
        ]
        for side in (reference, outputs)
    )
    exact, rounded = (np.concatenate([r.logits for r in side]) for side in (before, after))
    error = _rms(rounded - exact)
    limit = _error_limit(head, exact) if max_logit_error is None else max_logit_error

    if head.task == "fill-mask" and weights:
        share, changed = _compare_words(tokenizer, samples, reference, outputs, weights)
        return Comparison(share, share, error, limit, changed=changed)
    if head.task in _GIVES_STATES:
        cosine = mean_cosine(exact, rounded)
        found = Comparison(cosine, cosine, error, limit)
        if weights:
            vectors = map(sentence_vectors, (head, head), (reference, outputs), weights)
            found = replace(found, sentence_cosine=mean_cosine(*vectors))
        return found
    if weighs_rivals(head):
        return _compare_rivals(head, samples, exact, rounded, error, limit)
    if head.task == "answering":
        return _compare_answers(_ONE_CHOICE, samples, before, after, error, limit)
    if head.problem == "regression":
        moved = ~(np.abs(rounded - exact).max(axis=1) <= 3 * limit)
        changed = tuple(
            Change(*samples[at][:2], _values(exact[at]), _values(rounded[at]), undecided=False)
            for at in np.flatnonzero(moved).tolist()
        )
        share = 1 - float(moved.mean())
        return Comparison(share, share, error, limit, changed=changed)
    return _compare_answers(head, samples, before, after, error, limit)


def _error_limit(head: Head, exact: Array) -> float:
    """Mostly a share of how much the logits vary, so that monotonous text gets a tight limit."""
    if head.task in _GIVES_STATES:
        return 0.2 * _rms(exact)  # what a cosine of 0.98 allows; this catches a wrong scale
    return 0.05 * _rms(exact - exact.mean(axis=0)) + 0.01 * _rms(exact)


def _compare_words(
    tokenizer: Tokenizer,
    samples: Sequence[Sample],
    reference: Sequence[Array],
    outputs: Sequence[Array],
    weights: tuple[Weights, Weights],
) -> tuple[float, tuple[Change, ...]]:
    """The share of masks whose best word in float is among the other side's best few."""
    wanted = list(best_words(tokenizer, samples, reference, weights[0], 1))
    given = best_words(tokenizer, samples, outputs, weights[1], _TOP_WORDS)
    word = tokenizer.token_text
    changed = tuple(
        Change(sample.text, None, (word(best),), tuple(map(word, top)), undecided=False)
        for (sample, (best,)), (_, top) in zip(wanted, given, strict=True)
        if best not in top
    )
    return _share(len(wanted) - len(changed), len(wanted)), changed


def _compare_rivals(
    head: Head, samples: Sequence[Sample], exact: Array, rounded: Array, error: float, limit: float
) -> Comparison:
    """Which of a question's options wins; for a reranker, which of each two of its passages."""
    groups = defaultdict(list)
    for at, sample in enumerate(samples):
        groups[sample.text].append(at)
    contests = [
        list(rivals)
        for group in groups.values()
        for rivals in combinations(group, 2 if head.reranks else max(len(group), 2))
    ]
    if not contests:
        return Comparison(1, 1, error, limit)
    before, after = (
        [read_choice(scores[one], [samples[at].pair or "" for at in one]) for one in contests]
        for scores in (relevance(exact, head.labels), relevance(rounded, head.labels))
    )
    questions = [samples[one[0]]._replace(pair=None) for one in contests]
    return _compare_answers(_ONE_CHOICE, questions, before, after, error, limit)


def _compare_answers(
    head: Head,
    samples: Sequence[Sample],
    before: Sequence[Reading],
    after: Sequence[Reading],
    error: float,
    limit: float,
) -> Comparison:
    pairs = list(zip(before, after, strict=True))
    changed = tuple(
        Change(
            sample.text,
            sample.pair,
            _shown(exact),
            _shown(rounded),
            undecided=all(map(exact.doubts, exact.answers ^ rounded.answers)),
        )
        for sample, (exact, rounded) in zip(samples, pairs, strict=True)
        if exact.answers != rounded.answers
    )
    wanted = Counter(answer.label for exact in before for answer in exact.answers)
    given = Counter(answer.label for rounded in after for answer in rounded.answers)
    shared = Counter(answer.label for a, b in pairs for answer in a.answers & b.answers)

    names = head.labels
    if head.task == "tagging":
        names = tuple(dict.fromkeys(kind for _, kind in map(split_tag, names) if kind))
        undecided = sum(exact.doubts(answer) for exact in before for answer in exact.answers)
        raw_agreement = _share(2 * shared.total(), wanted.total() + given.total())
        kept = [
            answer in a.answers & b.answers
            for a, b in pairs
            for answer in (*a.answers, *b.answers)
            if not a.doubts(answer)
        ]
        agreement = _share(sum(kept), len(kept))
    else:
        undecided = sum(
            exact.doubtful is not None and bool(exact.doubtful.any()) for exact in before
        )
        raw_agreement = _share(len(pairs) - len(changed), len(pairs))
        judged = len(pairs) - (undecided if head.problem == "single_label" else 0)
        agreement = _share(judged - sum(not change.undecided for change in changed), judged)

    gaps = np.concatenate(
        [np.abs(np.subtract(a.probabilities, b.probabilities)).max(axis=-1) for a, b in pairs]  # type: ignore[arg-type]
    )
    return Comparison(
        agreement=agreement,
        raw_agreement=raw_agreement,
        logit_error=error,
        logit_error_limit=limit,
        undecided=undecided,
        mean_probability_error=float(gaps.mean()),
        max_probability_error=float(gaps.max()),
        labels={
            name: LabelAgreement(wanted[name], _share(2 * shared[name], wanted[name] + given[name]))
            for name in names
            if wanted[name] or given[name]
        },
        unseen_labels=tuple(name for name in names if not wanted[name]),
        changed=changed,
    )


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0


def _rms(values: Array) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def _values(outputs: Array) -> tuple[str, ...]:
    return tuple(f"{value:.4g}" for value in outputs)


def _shown(reading: Reading) -> tuple[str, ...]:
    answers = sorted(reading.answers, key=lambda answer: (answer.first, answer.past))
    return tuple(f"{a.text} ({a.label})" if a.text else a.label for a in answers)
