"""From a stream of examples to the lists of texts that models take."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from edgebert_runtime.errors import InputError

from .example import Example

_CHUNK_EXAMPLES = 1024  # enough for texts of equal length to meet in a batch
_CHUNK_CHARACTERS = 1 << 20


def chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Examples in parts of bounded size."""
    remaining = iter(examples)
    while True:
        chunk, characters = [], 0
        for example in islice(remaining, _CHUNK_EXAMPLES):
            chunk.append(example)
            characters += len(example.text) + len(example.pair or "")
            if characters > _CHUNK_CHARACTERS:
                break
        if not chunk:
            return
        yield chunk


def single_texts(examples: Sequence[Example]) -> list[str]:
    if any(example.pair is not None for example in examples):
        raise InputError("This model reads single texts. Give no pair, or name one --text-column.")
    return [example.text for example in examples]


def pair_of(example: Example) -> str:
    if example.pair is None:
        raise InputError(
            f"Line {example.line} has one text, and this model reads two. Choose their columns "
            "with --text-column and --pair-column."
        )
    return example.pair
