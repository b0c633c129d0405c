"""Clean the user's examples, and hold some out."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from edgebert_converters.data import Example
from edgebert_runtime.errors import InputError

_FEWEST_TEXTS = 10
_MOST_HELD_OUT = 500


class Split(NamedTuple):
    """Both parts are shuffled, so any prefix of either is a fair draw."""

    training: list[Example]
    held_out: list[Example]


def usable(examples: Iterable[Example]) -> list[Example]:
    return [replace(example, columns={}) for example in examples if example.text.strip()]


def has_label(example: Example) -> bool:
    return (example.label, example.tags, example.answers) != (None, None, None)


def texts_of(examples: Iterable[Example]) -> list[str]:
    return [text for example in examples for text in (example.text, example.pair) if text]


def split(examples: Sequence[Example], held_out: int | None, seed: int, by_label: bool) -> Split:
    """Repeats of a text stay on one side. `by_label` leaves each label an example to learn from."""
    repeats = defaultdict(list)
    for example in examples:
        repeats[tuple(" ".join(text.casefold().split()) for text in texts_of([example]))].append(
            example
        )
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
