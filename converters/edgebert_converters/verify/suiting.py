"""Built-in texts that suit a head, and the user's texts in the form that the head reads."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from edgebert_converters.checkpoint.tasks import FIXED_LABELS
from edgebert_converters.sample_texts import sample_pairs, sample_passages, sample_texts
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Head, Spec
from edgebert_runtime.tasks.fill_mask.masks import find_masks, hide_a_word
from edgebert_runtime.tokenizer import Tokenizer

_RIVALS = 4  # how many options or passages each question is judged on
_SENTENCE_LABELS = (FIXED_LABELS["next-sentence"], FIXED_LABELS["sentence-order"])


class Text(NamedTuple):
    text: str
    pair: str | None = None


def weighs_rivals(head: Head) -> bool:
    """Whether an output means something only beside those of other pairs with the same text."""
    return head.reranks or head.task == "multiple-choice"


def built_in(head: Head, with_pairs: bool) -> list[Text]:
    passages = sample_passages()
    neighbours = list(zip(passages, passages[1:] + passages[:1], strict=True))
    if head.task == "answering":  # the last question of each passage is one that it cannot answer
        return [
            Text(question, " ".join(passage.sentences))
            for passage, other in neighbours
            for question in (*passage.questions, other.questions[0])
        ]
    if weighs_rivals(head):
        return [
            Text(ask, say) for one in passages for ask in one.questions for say in one.sentences
        ]
    if head.labels in _SENTENCE_LABELS:
        return [
            Text(*both)
            for passage, other in neighbours
            for at, (first, second) in enumerate(pairwise(passage.sentences))
            for both in ((first, second), (second, first), (first, other.sentences[at]))
        ]
    texts = [Text(text) for text in sample_texts()]
    if with_pairs:  # nothing in a checkpoint says whether it was trained on pairs
        texts = [*texts[:400], *(Text(*pair) for pair in sample_pairs()[:80])]
    return texts


def suited(texts: Sequence[Text], spec: Spec, tokenizer: Tokenizer) -> list[Text]:
    """Texts that belong together stay together, so that they fall into the same fold."""
    if spec.head.task == "answering":
        return _by_context(texts)
    if spec.head.task == "fill-mask":
        return list(_masked(texts, tokenizer, spec.max_length))
    return list(_with_rivals(texts)) if weighs_rivals(spec.head) else list(texts)


def _by_context(texts: Sequence[Text]) -> list[Text]:
    groups = defaultdict(list)
    for text in texts:
        if text.pair is None:
            raise InputError(
                "A model that answers questions is verified on questions with their contexts. "
                "Name the data's columns 'question' and 'context', or leave out --data."
            )
        groups[text.pair].append(text)
    return list(chain.from_iterable(groups.values()))


def _masked(texts: Sequence[Text], tokenizer: Tokenizer, limit: int) -> Iterator[Text]:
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
        elif hidden := hide_a_word(text, tokenizer, limit):
            yield Text(hidden[0])


def _with_rivals(texts: Sequence[Text]) -> Iterator[Text]:
    """Each first text with its own partners, topped up with those of the texts that follow."""
    groups: dict[str, list[str]] = defaultdict(list)
    for text, pair in texts:
        groups[text] += [] if pair is None else [pair]
    strangers = [own[0] if own else text for text, own in groups.items()]
    for at, (text, own) in enumerate(islice(groups.items(), max(len(texts) // _RIVALS, 40)), 1):
        others = (strangers[(at + step) % len(strangers)] for step in range(_RIVALS))
        yield from (Text(text, pair) for pair in islice(dict.fromkeys([*own, *others]), _RIVALS))
