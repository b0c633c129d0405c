"""RoBERTa's pre-tokenizer: words keep the space before them and are spelled in bytes."""

import re
from codecs import charmap_decode
from itertools import accumulate, pairwise

from .alignment import Span
from .characters import WHITESPACE, belongs
from .memo import Memo

_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = sorted(set(range(256)) - set(_VISIBLE))
# The character that stands for each byte. The invisible ones take those from U+0100 on.
ALPHABET = "".join(chr(256 + _HIDDEN.index(b) if b in _HIDDEN else b) for b in range(256))
SPACE = ALPHABET[ord(" ")]
# UTF-8 has no use for the others.
NEEDED_LETTERS = ALPHABET[:0xC0] + ALPHABET[0xC2:0xF5]
_BEGINS_A_CHARACTER = bytes(byte & 0xC0 != 0x80 for byte in range(256))
_BYTES = {letter: bytes([byte]) for byte, letter in enumerate(ALPHABET)}

_ascii_words = re.compile(
    r" ?[A-Za-z]+|'(?:[stmd]|[rv]e|ll)| ?[0-9]+| ?[^\sA-Za-z0-9]+|\s+(?!\S)|\s+", re.ASCII
).findall


def _ascii_stand_in(code: int) -> str:
    """A character that the pattern treats alike. Python's own classes vary by version."""
    if code < 128:
        return chr(code)
    if chr(code) in WHITESPACE:
        return "\t"
    return "a" if belongs(code, "LETTER") else "0" if belongs(code, "NUMBER") else "!"


_STAND_INS = Memo(_ascii_stand_in)


def spell(word: str) -> str:
    """In the vocabulary's letters: " é" is "ĠÃ©"."""
    return charmap_decode(word.encode(), "strict", ALPHABET)[0]


def read(piece: str) -> str:
    """The reverse of `spell`. Part of a character reads as U+FFFD."""
    return b"".join([_BYTES.get(c) or c.encode() for c in piece]).decode(errors="replace")


class ByteLevelSplitter:
    spell, read = staticmethod(spell), staticmethod(read)

    def __init__(self, *, add_prefix_space: bool) -> None:
        self.adds_space = add_prefix_space

    def words(self, text: str) -> list[str]:
        if text.isascii():
            return _ascii_words(text)
        bounds = accumulate(map(len, _ascii_words(text.translate(_STAND_INS))), initial=0)
        return [text[start:end] for start, end in pairwise(bounds)]

    def spans(self, word: str, ends: list[int]) -> list[Span]:
        """A piece covers each character that it holds a byte of."""
        if word.isascii():
            return list(pairwise([0, *ends]))
        begun = list(accumulate(word.encode().translate(_BEGINS_A_CHARACTER)))
        return [(begun[start] - 1, begun[end - 1]) for start, end in pairwise([0, *ends])]
