"""The built-in texts for each kind of input, and the user's texts put into that form."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from edgebert_converters.tasks import Inputs, conversion_of
from edgebert_converters.verify.built_in import Passage, sample_pairs, sample_passages, sample_texts
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Head, Spec
from edgebert_runtime.tasks.fill_mask.masks import find_masks, hide_a_word
from edgebert_runtime.tasks.tagging.windows import window_texts
from edgebert_runtime.tokenizer import Tokenizer

_CANDIDATES = 4  # how many options or passages each question is judged on
_UNITS_A_TEXT = 40


class Text(NamedTuple):
    text: str
    pair: str | None = None


def built_in(head: Head, with_pairs: bool) -> list[Text]:
    make, _ = _INPUTS[conversion_of(head).inputs]
    return make(with_pairs)


def as_task_inputs(texts: Sequence[Text], spec: Spec, tokenizer: Tokenizer) -> list[Text]:
    """Texts that belong together stay together, so that they fall into the same fold."""
    _, arrange = _INPUTS[conversion_of(spec.head).inputs]
    return list(arrange(texts, tokenizer, spec) if arrange else texts)


def _texts(with_pairs: bool) -> list[Text]:
    texts = [Text(text) for text in sample_texts()]
    if with_pairs:  # nothing in a checkpoint says whether it was trained on pairs
        texts = [*texts[:400], *(Text(*pair) for pair in sample_pairs()[:80])]
    return texts


def _questions(_: bool) -> list[Text]:
    """The last question of each passage is one that it cannot answer."""
    return [
        Text(question, " ".join(passage.sentences))
        for passage, other in _neighbouring_passages()
        for question in (*passage.questions, other.questions[0])
    ]


def _candidates(_: bool) -> list[Text]:
    passages = sample_passages()
    return [Text(ask, say) for one in passages for ask in one.questions for say in one.sentences]


def _sentence_pairs(_: bool) -> list[Text]:
    return [
        Text(*both)
        for passage, other in _neighbouring_passages()
        for at, (first, second) in enumerate(pairwise(passage.sentences))
        for both in ((first, second), (second, first), (first, other.sentences[at]))
    ]


def _neighbouring_passages() -> Iterator[tuple[Passage, Passage]]:
    passages = sample_passages()
    return pairwise([*passages, passages[0]])


def _units(texts: Sequence[Text], tokenizer: Tokenizer, spec: Spec) -> Iterable[Text]:
    """The sentences, or larger units, that a tagger reads of each text."""
    cut = (window_texts(tokenizer, text, spec.head.unit, spec.max_length) for text, _ in texts)
    return dict.fromkeys(Text(unit) for units in cut for unit in islice(units, _UNITS_A_TEXT))


def _by_context(texts: Sequence[Text], *_: object) -> list[Text]:
    groups = defaultdict(list)
    for text in texts:
        if text.pair is None:
            raise InputError(
                "A model that answers questions is verified on questions with their contexts. "
                "Name the data's columns 'question' and 'context', or leave out --data."
            )
        groups[text.pair].append(text)
    return list(chain.from_iterable(groups.values()))


def _masked(texts: Sequence[Text], tokenizer: Tokenizer, spec: Spec) -> Iterator[Text]:
    mask = tokenizer.mask_token
    if mask is None:
        raise InputError(
            "The tokenizer has no mask token, so it cannot fill masks. Name it as mask_token in "
            "the checkpoint's tokenizer_config.json."
        )
    for text, _ in texts:
        if places := find_masks(text, tokenizer):
            for start, end in reversed(places):
                text = text[:start] + mask + text[end:]
            yield Text(text)
        elif hidden := hide_a_word(text, tokenizer, spec.max_length):
            yield Text(hidden[0])


def _with_candidates(texts: Sequence[Text], *_: object) -> Iterator[Text]:
    """Each first text with its own partners, topped up with those of the texts that follow."""
    groups: dict[str, list[str]] = defaultdict(list)
    for text, pair in texts:
        groups[text] += [] if pair is None else [pair]
    first_partners = [own[0] if own else text for text, own in groups.items()]
    for at, (text, own) in enumerate(islice(groups.items(), max(len(texts) // _CANDIDATES, 40)), 1):
        others = (first_partners[(at + step) % len(first_partners)] for step in range(_CANDIDATES))
        yield from (
            Text(text, pair) for pair in islice(dict.fromkeys([*own, *others]), _CANDIDATES)
        )


# For each kind: what makes the built-in texts, and what puts any texts into its form.
_INPUTS: dict[Inputs, tuple[Callable[[bool], list[Text]], Callable[..., Iterable[Text]] | None]] = {
    "texts": (_texts, None),
    "units": (_texts, _units),
    "questions": (_questions, _by_context),
    "masked texts": (_texts, _masked),
    "candidates": (_candidates, _with_candidates),
    "sentence pairs": (_sentence_pairs, None),
}
