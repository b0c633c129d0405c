"""Let an uncased encoder see letter case, with a standard cased tokenizer.

Each piece gains a Capitalised and an UPPER-CASE twin that start from its row. Training adds one
shared vector to all rows of a shape, so that a name it never saw still shows as capitalised.
"""

from typing import Any

import numpy as np

from edgebert_converters.passes.vocabulary import Vocabulary
from edgebert_runtime.format.spec import Ids, Network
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
    vocabulary = Vocabulary(tokenizer, network.spec.unplaced_token)
    steps = list(filter(None, map(_keeping_case, vocabulary.definition.normalizers)))
    vocabulary.definition = vocabulary.definition._replace(normalizers=steps)
    ranked = []
    for piece, at in vocabulary.ordinary.items():
        capitalised = vocabulary.respelled(piece, str.capitalize)
        spellings = {piece, capitalised, vocabulary.respelled(piece, str.upper)}
        if vocabulary.parts(piece)[0] == vocabulary.starts:
            known = [s for s in spellings if len(cased.ids(" " + vocabulary.parts(s)[1])) == 1]
            # A word that is too rare for the cased vocabulary is most often a name.
            guessed = [] if known else [capitalised]
        else:
            known, guessed = [piece], []
        for spelling in spellings:
            rank = 0 if spelling in known else 1 if spelling in guessed else 2
            ranked.append((rank, at, spelling))
    pieces: dict[str, int] = {}
    for _, at, piece in sorted(ranked):
        # Byte-level BPE has capital letters of its own, whose rows were never trained.
        pieces.setdefault(piece, vocabulary.ids.get(vocabulary.respelled(piece, str.lower), at))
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


def _keeping_case(step: dict[str, Any]) -> dict[str, Any] | None:
    if step["type"] == "BertNormalizer":
        strips = step["lowercase"] if step["strip_accents"] is None else step["strip_accents"]
        return {**step, "lowercase": False, "strip_accents": strips}
    return None if step["type"] == "Lowercase" else step
