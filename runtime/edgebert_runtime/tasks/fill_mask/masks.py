"""Masks in text, and the scores of the words that could stand in their place."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.windows import text_parts
from edgebert_runtime.text.words import visible_span, whole_words
from edgebert_runtime.tokenizer import Tokenizer

MASKS = ("[MASK]", "<mask>")
_ROWS_AT_ONCE = 256  # of the table: as floats, they stay in the processor's cache
_MASKS_AT_ONCE = 32


def find_masks(text: str, tokenizer: Tokenizer) -> list[tuple[int, int]]:
    """The places of masks in either usual spelling, or in the tokenizer's own."""
    spellings = filter(None, (*MASKS, tokenizer.mask_token))
    return [mask.span() for mask in re.finditer("|".join(map(re.escape, spellings)), text)]


def hide_a_word(text: str, tokenizer: Tokenizer, max_length: int) -> tuple[str, int] | None:
    """The start of a text with a mask for one word, and that word's id, if any is one token.

    The text alone decides which word, so every run makes the same test.
    """
    _, text = next(text_parts(text))
    pieces = tokenizer.pieces(text)
    room = max_length - tokenizer.special_count(False)
    words = whole_words(text, pieces)
    following = [word.token for word in words[1:]] + [len(pieces.ids)]
    suitable = []
    for word, past in zip(words, following, strict=False):
        start, end = visible_span(text, word.start, word.end, word.end)
        token = pieces.ids[word.token]
        if (
            past == word.token + 1 <= room
            and token != tokenizer.unk_id
            and text[start:end].isalpha()
        ):
            suitable.append((start, end, token))
    if not suitable:
        return None
    start, end, token = suitable[zlib.crc32(text.encode("utf-8", "replace")) % len(suitable)]
    return f"{text[:start]}{tokenizer.mask_token}{text[end:]}", token


def word_logits(states: Sequence[Array], weights: Mapping[str, Array]) -> Iterator[Array]:
    """For each mask's state, a logit for every word. No float copy of the table is made."""
    name = "head.decoder" if "head.decoder.weight" in weights else "embeddings.words"
    table, scale = weights[f"{name}.weight"], weights.get(f"{name}.scale")
    for first in range(0, len(states), _MASKS_AT_ONCE):
        # A product for each mask, since one for all would round differently in each batch.
        columns = np.array(states[first : first + _MASKS_AT_ONCE])[:, :, None]
        logits = np.empty((len(columns), len(table)), np.float32)
        for start in range(0, len(table), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            logits[:, part] = (table[part].astype(np.float32, copy=False) @ columns)[:, :, 0]
        if scale is not None:
            logits *= scale.ravel()
        logits += weights["head.decoder.bias"]
        yield from logits
