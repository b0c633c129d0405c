"""Group tokens into runs of letters and digits, where an answer or a mask may start and end."""

import unicodedata
from typing import NamedTuple

from edgebert_runtime.text.shapes import UNSPACED_SCRIPTS
from edgebert_runtime.tokenizer import Pieces


class Word(NamedTuple):
    """A word's first token, and its place in the text."""

    token: int
    start: int
    end: int


def whole_words(text: str, pieces: Pieces) -> list[Word]:
    """Byte-level BPE has tokens for whitespace, which belong to no word."""
    words: list[Word] = []
    previous_number = -1
    for token, ((start, end), number) in enumerate(zip(pieces.offsets, pieces.words, strict=True)):
        if words and _continues(text, words[-1], start, end, number == previous_number):
            first, left, right = words[-1]
            words[-1] = Word(first, min(left, start), max(right, end))
        else:
            words.append(Word(token, start, end))
        previous_number = number
    return [word for word in words if text[word.start : word.end].strip()]


def visible_span(text: str, start: int, end: int, limit: int) -> tuple[int, int]:
    """Leave out the spaces that a token covers, and take in the accents that it dropped."""
    while start < end and text[start].isspace():
        start += 1
    while end > start and text[end - 1].isspace():
        end -= 1
    while start < end < limit and _is_mark(text[end]):
        end += 1
    return start, end


def _continues(text: str, word: Word, start: int, end: int, same_number: bool) -> bool:
    """Whether a token belongs to the word before it.

    The tokenizer's own words are no sure guide: SentencePiece's take in punctuation, and
    byte-level BPE's end at every digit and accent.
    """
    if word.start == word.end or text[word.end - 1].isspace():  # a lone word marker
        return same_number
    if start < word.end:  # several tokens for one character
        return same_number
    if start == end or (start > word.end and not same_number):
        return False
    before, after = text[word.end - 1], text[start]
    if _is_mark(after):
        return True
    letters = (before.isalnum() or _is_mark(before)) and after.isalnum()
    return letters and not UNSPACED_SCRIPTS.search(before + after)


def _is_mark(character: str) -> bool:
    return character >= "\u0300" and unicodedata.category(character)[0] == "M"
