"""Pre-tokenizers: they cut normalized text into words, which no token crosses."""

import re
from itertools import pairwise
from typing import Any, Protocol

from .alignment import Span
from .byte_level import ByteLevelSplitter
from .characters import WHITESPACE, belongs
from .memo import Memo

_ASCII_PUNCTUATION = r"!-/:-@\[-`{-~"


class Splitter(Protocol):
    # Whether a text must be given a space at its start, if it has none.
    adds_space: bool

    def words(self, text: str) -> list[str]:
        """Substrings of the text, in order, with only whitespace left out."""

    def spell(self, word: str) -> str:
        """The word as the vocabulary writes it."""

    def spans(self, word: str, ends: list[int]) -> list[Span]:
        """Where in the word its pieces lie, given where they end in its spelling."""

    def read(self, piece: str) -> str:
        """The text that a piece spells."""


def _set_punctuation_apart(code: int) -> str:
    if chr(code) in WHITESPACE:
        return " "
    return f" {chr(code)} " if belongs(code, "PUNCTUATION") else chr(code)


class BertSplitter:
    """Splits at whitespace, and makes each punctuation mark a word."""

    adds_space = False

    def __init__(self) -> None:
        self._ascii_words = re.compile(rf"[^\t-\r {_ASCII_PUNCTUATION}]+|[^\t-\r ]").findall
        self._spacing = Memo(_set_punctuation_apart)

    def words(self, text: str) -> list[str]:
        if text.isascii():
            return self._ascii_words(text)
        return list(filter(None, text.translate(self._spacing).split(" ")))

    def spell(self, word: str) -> str:
        return word

    def spans(self, word: str, ends: list[int]) -> list[Span]:
        return list(pairwise([0, *ends]))

    def read(self, piece: str) -> str:
        return piece


class MetaspaceSplitter:
    """SentencePiece's convention: a marker, usually ▁, stands for the space before a word."""

    adds_space = False

    def __init__(self, marker: str, *, prepend: bool, drop_whitespace: bool) -> None:
        self._marker = marker
        self._prefix = marker if prepend else ""
        self._drop_whitespace = drop_whitespace
        starts = re.escape(marker) + ("" if drop_whitespace else " ")
        inside = f"[^{starts}{WHITESPACE if drop_whitespace else ''}]"
        self._words = re.compile(f"{inside}+|[{starts}]{inside}*").findall

    def words(self, text: str) -> list[str]:
        if self._drop_whitespace and text.isprintable() and self._marker not in text:
            return text.split()
        return self._words(text)

    def spell(self, word: str) -> str:
        if word[0] in (" ", self._marker):
            return self._marker + word[1:]
        return self._prefix + word

    def spans(self, word: str, ends: list[int]) -> list[Span]:
        if ends[-1] == len(word):
            return list(pairwise([0, *ends]))
        # A lone marker put before the word covers the word's first character.
        return [(start - 1, end - 1 or 1) for start, end in pairwise([1, *ends])]

    def read(self, piece: str) -> str:
        return piece.replace(self._marker, " ")


def build_splitter(steps: list[dict[str, Any]]) -> Splitter:
    """The splitter for the pre-tokenizers of a tokenizer.json."""
    kinds = [step["type"] for step in steps]
    if kinds == ["BertPreTokenizer"]:
        return BertSplitter()
    if kinds == ["ByteLevel"]:
        return ByteLevelSplitter(add_prefix_space=steps[0]["add_prefix_space"])
    if kinds in (["Metaspace"], ["WhitespaceSplit", "Metaspace"]):
        return MetaspaceSplitter(
            steps[-1]["replacement"],
            prepend=steps[-1]["prepend_scheme"] == "always",
            drop_whitespace=len(steps) == 2,
        )
    raise ValueError(f"unknown pre-tokenizer {kinds}")
