"""Clean the user's examples, and hold some out."""

import random
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from edgebert_converters.data import Example
from edgebert_converters.scoring.plain_text import plain_text
from edgebert_runtime.errors import InputError

_FEWEST_TEXTS = 10
_MOST_HELD_OUT = 500


class Split(NamedTuple):
    """Both parts are shuffled, so any prefix of either is a fair draw."""

    training: list[Example]
    held_out: list[Example]


def usable(examples: Iterable[Example]) -> list[Example]:
    return [replace(e, text=_spelling(e), columns={}) for e in examples if e.text.strip()]


def _spelling(example: Example) -> str:
    """Half of the split sentences are joined as people write, so that a tagger learns both forms.

    To many tokenizers, the stops in "Paris ." and "Paris." are different tokens.
    """
    if example.words and zlib.crc32(example.text.encode("utf-8", "replace")) % 2:
        return plain_text(example)[0]
    return example.text


def has_label(example: Example) -> bool:
    return (example.label, example.tags, example.answers) != (None, None, None)


def texts_of(examples: Iterable[Example]) -> list[str]:
    return [text for example in examples for text in (example.text, example.pair) if text]


def split(examples: Sequence[Example], held_out: int | None, seed: int, by_label: bool) -> Split:
    """Repeats of a text stay on one side. `by_label` leaves each label an example to learn from."""
    repeats = defaultdict(list)
    for example in examples:
        key = tuple(" ".join(text.casefold().split()) for text in texts_of([example]))
        repeats[key].append(example)
    groups = list(repeats.values())
    if len(groups) < _FEWEST_TEXTS:
        raise InputError(
            f"The data holds {len(groups)} different texts, and training needs at least "
            f"{_FEWEST_TEXTS}. A few hundred are a start."
        )
    if held_out is None:
        held_out = min(len(groups) // 10, _MOST_HELD_OUT)
    if held_out > len(groups) // 2:
        raise InputError(f"--held-out may be at most half of the {len(groups)} different texts.")

    shuffler = random.Random(seed)
    shuffler.shuffle(groups)
    parts, taught = Split([], []), set[object]()
    for group in groups:
        label = group[0].label if by_label else None
        if label in taught and len(parts.held_out) < held_out:
            parts.held_out.append(group[0])
        else:
            parts.training.extend(group)
            taught.add(label)
    shuffler.shuffle(parts.training)
    return parts
