"""Cut a long text into passages that are each about one thing, for search."""

from collections.abc import Iterator

from edgebert_runtime.text.sentences import Place, paragraphs, sentences_of
from edgebert_runtime.text.windows import check_text, text_parts
from edgebert_runtime.tokenizer import Tokenizer


def passages(tokenizer: Tokenizer, text: str, size: int) -> list[Place]:
    """Paragraphs, or runs of whole sentences, of up to about `size` tokens. There is at least one.

    A heading or another short paragraph goes with the next.
    """
    check_text(text)
    found: list[Place] = []
    tokens = 0  # of the last passage, while it may still grow
    for paragraph in paragraphs(text):
        for sentence in sentences_of(text, *paragraph):
            for start, end, count in _stretches(tokenizer, text, *sentence, size):
                if 0 < tokens <= size - count:
                    found[-1], tokens = (found[-1][0], end), tokens + count
                else:
                    found.append((start, end))
                    tokens = count
        if tokens >= size // 4:
            tokens = 0
    return found or [(0, len(text))]


def _stretches(
    tokenizer: Tokenizer, text: str, start: int, end: int, size: int
) -> Iterator[tuple[int, int, int]]:
    """A sentence's place and count of tokens; several, cut between words, if it is too long."""
    for offset, part in text_parts(text[start:end]):
        _, offsets, words = tokenizer.pieces(part)
        first = 0
        while first < len(offsets):
            past = min(first + size, len(offsets))
            if past < len(offsets):
                cuts = range(past, first + size // 2, -1)
                past = next((at for at in cuts if words[at] != words[at - 1]), past)
            right = offsets[past - 1][1] if past < len(offsets) else len(part)
            if visible := part[offsets[first][0] : right].lstrip():
                left = start + offset + right - len(visible)
                yield left, left + len(visible.rstrip()), past - first
            first = past
