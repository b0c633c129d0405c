"""Clean the user's examples, and hold some out."""

import random
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from edgebert_converters.data import Example
from edgebert_converters.scoring.plain_text import plain_text
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.tasks.familiarity import FEWEST_HELD_OUT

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


def texts_of(examples: Iterable[Example]) -> list[str]:
    return [text for example in examples for text in (example.text, example.pair) if text]


def split(examples: Sequence[Example], held_out: int | None, seed: int, by_label: bool) -> Split:
    """Repeats of a text stay on one side. `by_label` holds out a like share of each label."""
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
        # It takes a few to tell later whether a text is in scope.
        fewest = FEWEST_HELD_OUT if len(groups) >= 5 * FEWEST_HELD_OUT else 0
        held_out = min(max(len(groups) // 10, fewest), _MOST_HELD_OUT)
    if held_out > len(groups) // 2:
        raise InputError(
            f"{option('held_out')} may be at most half of the {len(groups)} different texts."
        )

    shuffler = random.Random(seed)
    shuffler.shuffle(groups)
    places = defaultdict(list)
    for at, group in enumerate(groups):
        places[group[0].label if by_label else None].append(at)
    # A label's texts take turns at even steps, from a start that chance decides. One always stays.
    turns: dict[int, float] = {}
    for own in places.values():
        start = shuffler.random() if by_label else 0
        turns |= {at: (start + rank) / len(own) for rank, at in enumerate(own[1:])}
    chosen = set(sorted(turns, key=turns.__getitem__)[:held_out])
    training = [example for at, group in enumerate(groups) if at not in chosen for example in group]
    shuffler.shuffle(training)
    return Split(training, [groups[at][0] for at in sorted(chosen)])
