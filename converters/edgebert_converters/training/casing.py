"""Let an uncased encoder see letter case, with a standard cased tokenizer.

Each piece gains a Capitalised and an UPPER-CASE twin that start from its row. Training adds one
shared vector to all rows of a shape, so that a name it never saw still shows as capitalised.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from edgebert_converters.training.vocabulary import Vocabulary
from edgebert_runtime.spec import Ids, Network
from edgebert_runtime.tokenizer import Tokenizer

LOWER, CAPITALISED, UPPER = SHAPES = range(3)


def is_cased(tokenizer: Tokenizer) -> bool:
    return not tokenizer.description["lowercase"]


def restore_case(
    network: Network, tokenizer: Tokenizer, cased: Tokenizer
) -> tuple[Network, Tokenizer]:
    """The vocabulary comes out nearly three times as large, likeliest pieces first, to be trimmed.

    The tokenizer `cased` tells which spellings are likely.
    """
    vocabulary = Vocabulary(tokenizer)
    vocabulary.document["normalizer"] = _keeping_case(vocabulary.document["normalizer"])
    ranked = []
    for piece, at in vocabulary.ordinary.items():
        marker, letters = vocabulary.parts(piece)
        spellings = list(_spellings(letters))
        if marker == vocabulary.starts:
            known = [spelling for spelling in spellings if len(cased.ids(spelling)) == 1]
            # A word that is too rare for the cased vocabulary is most often a name.
            guessed = [] if known else [letters.capitalize()]
        else:
            known, guessed = [letters], []
        for spelling in spellings:
            rank = 0 if spelling in known else 1 if spelling in guessed else 2
            ranked.append((rank, at, marker + spelling))
    pieces: dict[str, int] = {}
    for _, at, piece in sorted(ranked):
        pieces.setdefault(piece, vocabulary.ids.get(piece, at))
    return vocabulary.rebuilt(network, pieces)


def token_shapes(tokenizer: Tokenizer, rows: int) -> Ids:
    """The shape of each row's piece."""
    vocabulary, shapes = Vocabulary(tokenizer), np.full(rows, LOWER, np.int64)
    for piece, at in vocabulary.ordinary.items():
        marker, letters = vocabulary.parts(piece)
        if letters.isupper() and (len(letters) > 1 or marker != vocabulary.starts):
            shapes[at] = UPPER
        elif letters[:1].isupper():
            shapes[at] = CAPITALISED
    return shapes


def _spellings(letters: str) -> Iterator[str]:
    for spelling in dict.fromkeys([letters, letters.capitalize(), letters.upper()]):
        if len(spelling) == len(letters):  # not "ß", whose capital is "SS"
            yield spelling


def _keeping_case(step: dict[str, Any]) -> dict[str, Any] | None:
    if step["type"] == "Sequence":
        return {**step, "normalizers": list(filter(None, map(_keeping_case, step["normalizers"])))}
    if step["type"] == "BertNormalizer":
        strips = step["lowercase"] if step["strip_accents"] is None else step["strip_accents"]
        return {**step, "lowercase": False, "strip_accents": strips}
    return None if step["type"] == "Lowercase" else step
