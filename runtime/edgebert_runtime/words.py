"""Group tokens into the whole words that entities are made of."""

import re
import unicodedata
from typing import NamedTuple

from edgebert_runtime.tokenizer import Pieces

# Scripts written without spaces, where the tokenizer's "word" may be a whole clause: Thai, Lao,
# Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff]"
)


class Word(NamedTuple):
    """A word's first token, which carries its tag, and its place in the text."""

    token: int
    start: int
    end: int


def whole_words(text: str, pieces: Pieces) -> list[Word]:
    words: list[Word] = []
    previous_number = previous_end = -1
    for token, ((start, end), number) in enumerate(zip(pieces.offsets, pieces.words, strict=True)):
        if number == previous_number and (
            start < previous_end or _joined(text[previous_end - 1], text[start])
        ):
            words[-1] = Word(words[-1].token, words[-1].start, end)
        else:
            words.append(Word(token, start, end))
        previous_number, previous_end = number, end
    return words


def visible_span(text: str, start: int, end: int, limit: int) -> tuple[int, int]:
    """Leave out the spaces that a token covers, and take in the accents that it dropped."""
    while start < end and text[start].isspace():
        start += 1
    while end > start and text[end - 1].isspace():
        end -= 1
    while start < end < limit and _is_mark(text[end]):
        end += 1
    return start, end


def _joined(before: str, after: str) -> bool:
    if before.isspace() or _is_mark(after):  # a lone word marker, or an accent
        return True
    letters = (before.isalnum() or _is_mark(before)) and after.isalnum()
    return letters and not _UNSPACED.search(before + after)


def _is_mark(character: str) -> bool:
    return character >= "\u0300" and unicodedata.category(character)[0] == "M"
