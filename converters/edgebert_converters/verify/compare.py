"""Measure how far one model's outputs are from the float model's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from edgebert_converters.tasks import Measure, conversion_of
from edgebert_converters.verify.answers import Reading, read_choice, read_output
from edgebert_converters.verify.samples import Sample
from edgebert_converters.verify.vectors import Weights, best_words, mean_cosine, sentence_vectors
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.reranker import relevance
from edgebert_runtime.text.tags import split_tag
from edgebert_runtime.tokenizer import Tokenizer

_TOP_WORDS = 3
# A text's vector may lose this share of what a token's state may: 0.9985 for the usual 0.99.
_SENTENCE_SHARE = 0.15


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


class _Sides(NamedTuple):
    """Each pair holds the float model's side first."""

    head: Head
    tokenizer: Tokenizer
    samples: Sequence[Sample]
    outputs: tuple[Sequence[Array], Sequence[Array]]
    readings: tuple[Sequence[Reading], Sequence[Reading]]
    logits: tuple[Array, Array]
    weights: tuple[Weights, Weights] | None
    error: float
    limit: float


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
    error = rms(rounded - exact)
    limit = _error_limit(head, exact) if max_logit_error is None else max_logit_error
    pairs = (reference, outputs), (before, after), (exact, rounded)
    sides = _Sides(head, tokenizer, samples, *pairs, weights, error, limit)
    return _MEASURES[conversion_of(head).measure](sides)


def _error_limit(head: Head, exact: Array) -> float:
    """Mostly a share of how much the logits vary, so that monotonous text gets a tight limit."""
    if not head.labels:  # hidden states
        return 0.2 * rms(exact)  # what a cosine of 0.98 allows; this catches a wrong scale
    return logit_error_limit(exact)


def logit_error_limit(exact: Array) -> float:
    return 0.05 * rms(exact - exact.mean(axis=0)) + 0.01 * rms(exact)


def _compare_states(sides: _Sides) -> Comparison:
    cosine, sentence_cosine = mean_cosine(*sides.logits), None
    if sides.weights:
        vectors = map(partial(sentence_vectors, sides.head), sides.outputs, sides.weights)
        sentence_cosine = mean_cosine(*vectors)
    return Comparison(cosine, cosine, sides.error, sides.limit, sentence_cosine=sentence_cosine)


def _compare_words(sides: _Sides) -> Comparison:
    """The share of masks whose best word in float is among the other side's best few."""
    if not sides.weights:
        return _compare_states(sides)
    best_of = partial(best_words, sides.tokenizer, sides.samples)
    wanted, given = map(best_of, sides.outputs, sides.weights, (1, _TOP_WORDS))
    masks, word = list(zip(wanted, given, strict=True)), sides.tokenizer.token_text
    changed = tuple(
        Change(sample.text, None, (word(best),), tuple(map(word, top)), undecided=False)
        for (sample, (best,)), (_, top) in masks
        if best not in top
    )
    share = _share(len(masks) - len(changed), len(masks))
    return Comparison(share, share, sides.error, sides.limit, changed=changed)


def _compare_values(sides: _Sides) -> Comparison:
    exact, rounded = sides.logits
    moved = ~(np.abs(rounded - exact).max(axis=1) <= 3 * sides.limit)
    changed = tuple(
        Change(*sides.samples[at][:2], _values(exact[at]), _values(rounded[at]), undecided=False)
        for at in np.flatnonzero(moved).tolist()
    )
    share = 1 - float(moved.mean())
    return Comparison(share, share, sides.error, sides.limit, changed=changed)


def _compare_candidates(sides: _Sides) -> Comparison:
    """Which of a question's options wins; for a reranker, which of each two of its passages."""
    head, samples, groups = sides.head, sides.samples, defaultdict(list)
    for at, sample in enumerate(samples):
        groups[sample.text].append(at)
    choices = [
        list(candidates)
        for group in groups.values()
        for candidates in combinations(group, 2 if head.reranks else max(len(group), 2))
    ]
    if not choices:
        return Comparison(1, 1, sides.error, sides.limit)
    before, after = (
        [read_choice(scores[one], [samples[at].pair or "" for at in one]) for one in choices]
        for scores in (relevance(logits, head.labels) for logits in sides.logits)
    )
    questions = [samples[one[0]]._replace(pair=None) for one in choices]
    return _compare_answers(sides._replace(samples=questions, readings=(before, after)))


def _compare_labels(sides: _Sides) -> Comparison:
    return _compare_answers(sides, sides.head.labels, sides.head.problem == "multi_label")


def _compare_entities(sides: _Sides) -> Comparison:
    """Agreement is an F1 over entities, not a share of texts."""
    kinds = dict.fromkeys(kind for _, kind in map(split_tag, sides.head.labels) if kind)
    found = [
        (answer in a.answers & b.answers, a.doubts(answer))
        for a, b in zip(*sides.readings, strict=True)
        for answer in (*a.answers, *b.answers)
    ]
    decided = [shared for shared, doubted in found if not doubted]
    return replace(
        _compare_answers(sides, tuple(kinds)),
        agreement=_share(sum(decided), len(decided)),
        raw_agreement=_share(sum(shared for shared, _ in found), len(found)),
        undecided=sum(a.doubts(answer) for a in sides.readings[0] for answer in a.answers),
    )


def _compare_answers(sides: _Sides, names: Sequence[str] = (), several: bool = False) -> Comparison:
    """With `several` answers for a text, one close call does not excuse the others."""
    before, after = sides.readings
    pairs = list(zip(before, after, strict=True))
    changed = tuple(
        Change(
            sample.text,
            sample.pair,
            _shown(exact),
            _shown(rounded),
            undecided=all(map(exact.doubts, exact.answers ^ rounded.answers)),
        )
        for sample, (exact, rounded) in zip(sides.samples, pairs, strict=True)
        if exact.answers != rounded.answers
    )
    wanted = Counter(answer.label for exact in before for answer in exact.answers)
    given = Counter(answer.label for rounded in after for answer in rounded.answers)
    shared = Counter(answer.label for a, b in pairs for answer in a.answers & b.answers)
    undecided = sum(exact.doubtful is not None and bool(exact.doubtful.any()) for exact in before)
    judged = len(pairs) - (0 if several else undecided)
    gaps = np.concatenate(
        [np.abs(np.subtract(a.probabilities, b.probabilities)).max(axis=-1) for a, b in pairs]  # type: ignore[arg-type]
    )
    return Comparison(
        agreement=_share(judged - sum(not change.undecided for change in changed), judged),
        raw_agreement=_share(len(pairs) - len(changed), len(pairs)),
        logit_error=sides.error,
        logit_error_limit=sides.limit,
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


_MEASURES: dict[Measure, Callable[[_Sides], Comparison]] = {
    "label": _compare_labels,
    "label set": _compare_labels,
    "value": _compare_values,
    "entity": _compare_entities,
    "cosine": _compare_states,
    "answer span": _compare_answers,
    "masked word": _compare_words,
    "option": _compare_candidates,
    "ranking": _compare_candidates,
}


def _share(part: int, whole: int) -> float:
    return part / whole if whole else 1.0


def rms(values: Array) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))


def _values(outputs: Array) -> tuple[str, ...]:
    return tuple(f"{value:.4g}" for value in outputs)


def _shown(reading: Reading) -> tuple[str, ...]:
    answers = sorted(reading.answers, key=lambda answer: (answer.first, answer.past))
    return tuple(f"{a.text} ({a.label})" if a.text else a.label for a in answers)
