"""A stand-in for a text, of the same length, so that ASCII patterns serve every script."""

import re
import unicodedata

from edgebert_runtime.tokenizer.memo import Memo

# Scripts written without spaces, where the tokenizer's "word" may be a whole clause: Thai, Lao,
# Tibetan, Myanmar, Khmer, kana and Han.
UNSPACED_SCRIPTS = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff]"
)

# Outside ASCII, a capital becomes A, any other letter z, a digit 0, and a currency sign $.
MARK, UNSPACED, INVISIBLE, SYMBOL = "\x80", "\x81", "\x82", "\x83"
_LOOKALIKES = {"\u2019": "'", "\u2010": "-", "\u2011": "-"}
_BY_CATEGORY = {"Lu": "A", "Lt": "A", "Nd": "0", "Sc": "$", "Cf": INVISIBLE, "Cc": INVISIBLE}


def shape_of(text: str) -> str:
    """The shape of "Zoë, €5" is "Zoz, $5"."""
    return text if text.isascii() else text.translate(_SHAPES)


def _shape(code: int) -> str:
    character = chr(code)
    if character.isascii():
        return character
    if character.isspace():
        return " "
    category = unicodedata.category(character)
    # Hangul's vowels and finals compose with the letter before them, as accents do.
    if category[0] == "M" or "\u1160" <= character <= "\u11ff":
        return MARK
    if category in _BY_CATEGORY:
        return _BY_CATEGORY[category]
    if character.isalnum():
        return UNSPACED if UNSPACED_SCRIPTS.match(character) else "z"
    return _LOOKALIKES.get(character, SYMBOL)


_SHAPES: Memo[int, str] = Memo(_shape)
