"""From a stream of examples to the lists of texts that models take."""

from collections.abc import Iterable, Iterator, Sequence

from edgebert_runtime.errors import InputError, option

from .example import Example

_CHUNK_EXAMPLES = 1024  # enough for texts of equal length to meet in a batch
_CHUNK_CHARACTERS = 1 << 20


def chunks(examples: Iterable[Example]) -> Iterator[list[Example]]:
    """Examples in parts of bounded size."""
    chunk, characters = [], 0
    for example in examples:
        chunk.append(example)
        characters += len(example.text) + len(example.pair or "")
        if len(chunk) >= _CHUNK_EXAMPLES or characters > _CHUNK_CHARACTERS or example.ends_batch:
            yield chunk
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
