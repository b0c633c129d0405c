"""Words as people write them, and as taggers' training data splits them: "Jean-Luc", "U.N."."""

import re
from collections.abc import Iterable

from edgebert_runtime.text.abbreviations import ABBREVIATIONS, TITLES
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.shapes import INVISIBLE, MARK, SYMBOL, UNSPACED, shape_of
from edgebert_runtime.tokenizer import Pieces


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(f'{word}|{word.upper()}' for word in sorted(words))})"


_ALNUM = f"[A-Za-z0-9{MARK}]"
CLITIC = rf"'(?i:s|ll|re|ve|d|m)(?!{_ALNUM})"
# "ex-" in "ex-Google" and "l'" in "l'Italie": a name may begin after it, or with it.
_PREFIX = r"[a-z]++['-](?=[A-Z])"
_JOINT = rf"""
    [-&_@] | {INVISIBLE}++ | (?!{CLITIC})' | \.-
  | (?<=\b[A-Z])\. | \.(?![A-Z][a-z])  # but not a stop that lacks its space
  | (?<=\d)[,:](?=\d) | (?<=\d)/ | /(?=\d) | (?<=\b[A-Za-z])/(?=[A-Za-z]\b)
"""
WORD = re.compile(
    rf"""
    {_ALNUM}++(?=,?[ ]|\Z)  # most words
  | (?:https?://|www\.)[^\s<>"()\[\]{UNSPACED}{SYMBOL}]*[A-Za-z0-9/]
  | {_ALNUM}[\w.+'{MARK}-]{{0,63}}+@{_ALNUM}++(?>[.-]++{_ALNUM}++)*+
  | {_PREFIX}
  | [A-Z]{{1,3}}\$
  | (?=[A-Za-z]{{1,6}}\.)
    (?:{_any_of(TITLES | {"St"})}\.(?=[A-Z])
    | (?:{_any_of(ABBREVIATIONS)}|[A-Z])\.(?=[\s,;:)']|\.(?!\.)))
  | {_ALNUM}++(?>(?:{_JOINT}){_ALNUM}++)*+(?:(?<=\d)% | (?<=\.[A-Za-z])\.)?
  | {CLITIC}
  | ([!-~])\1*+
  | [{UNSPACED}{SYMBOL}]{MARK}*+
    """,
    re.VERBOSE | re.ASCII,
)


def written_words(text: str, pieces: Pieces) -> tuple[list[int], list[Place]]:
    """Each word's first token, which carries its tag, and its place in the text.

    A punctuation mark is a word too. In scripts without spaces, each token is one.
    """
    firsts: list[int] = []
    places: list[Place] = []
    offsets, token, count = pieces.offsets, 0, len(pieces.offsets)
    for word in WORD.finditer(shape_of(text)):
        start, end = place = word.span()
        while token < count and offsets[token][1] <= start:
            token += 1
        if token == count or offsets[token][0] >= end:  # the tokenizer dropped it
            continue
        first = token
        if token and pieces.words[token - 1] == pieces.words[token]:
            left, right = offsets[token - 1]
            first -= not text[left:right].strip()  # a lone word marker comes first
        if firsts and first <= firsts[-1]:
            places[-1] = (places[-1][0], end)
        else:
            firsts.append(first)
            places.append(place)
    return firsts, places
