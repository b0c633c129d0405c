"""From a stream of examples to the lists of texts that models take."""

import time
from collections.abc import Iterable, Iterator, Sequence
from operator import length_hint

from edgebert_runtime import progress
from edgebert_runtime.errors import InputError, option

from .example import Example

_CHUNK_EXAMPLES = 1024  # enough for texts of equal length to meet in a batch
_CHUNK_CHARACTERS = 1 << 20
_FIRST_CHARACTERS, _QUICK_SECONDS = 2000, 0.5


def chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Examples in parts of bounded size. Where their number is known, a bar shows how far it is."""
    total, done = length_hint(examples), 0
    # For the bar to move, parts start small, and grow while they are quick.
    room = _FIRST_CHARACTERS if progress.draw and total else _CHUNK_CHARACTERS
    with progress.bar(f"Running {total:,} texts", total) as reach:
        chunk, characters = [], 0
        for example in examples:
            chunk.append(example)
            characters += len(example.text) + len(example.pair or "")
            if len(chunk) >= _CHUNK_EXAMPLES or characters > room or example.ends_batch:
                started = time.monotonic()
                yield chunk
                if time.monotonic() - started < _QUICK_SECONDS:
                    room = min(2 * room, _CHUNK_CHARACTERS)
                reach(done := done + len(chunk))
                chunk, characters = [], 0
        if chunk:
            yield chunk


def single_texts(examples: Sequence[Example]) -> list[str]:
    if any(example.pair is not None for example in examples):
        flag = option("text_column")
        raise InputError(f"This model reads single texts. Give no pair, or name one {flag}.")
    return [example.text for example in examples]


def pair_of(example: Example) -> str:
    if example.pair is None:
        raise InputError(
            f"Line {example.line} has one text, and this model reads two. Choose their columns "
            f"with {option('text_column')} and {option('pair_column')}."
        )
    return example.pair
