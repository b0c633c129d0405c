"""Make very short, very long and upper-case texts out of ordinary ones.

A model can keep its answers on sentences and lose them on these, where its values lie elsewhere.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from edgebert_converters.scoring.readings import Text
from edgebert_runtime.tokenizer import Tokenizer

ORDINARY, SHORT, LONG, UPPER_CASE = "ordinary", "very short", "very long", "upper-case"
_WORD = re.compile(r"\w{1,16}")
LONGEST_TEXT = 1024  # tokens; the float model takes too long over more


def _short(texts: Sequence[Text], tokenizer: Tokenizer, limit: int) -> Iterator[Text]:
    """The longest word of each first text, with a mask if the text had one."""
    mask = tokenizer.mask_token
    for text, pair in texts:
        masked = mask is not None and mask in text
        if words := _WORD.findall(text.replace(mask, " ") if mask else text):
            word = max(words, key=len)
            yield Text(f"{word} {mask}" if masked else word, pair)


def _upper_case(texts: Sequence[Text], tokenizer: Tokenizer, limit: int) -> Iterator[Text]:
    """None for an uncased model, which would read them as it reads the originals."""
    mask = tokenizer.mask_token or ""
    if tokenizer.ids("A THE") != tokenizer.ids("a the"):
        for text, pair in texts:
            yield Text(text.upper().replace(mask.upper(), mask), pair and pair.upper())


def _long(texts: Sequence[Text], tokenizer: Tokenizer, limit: int) -> Iterator[Text]:
    """Each text, or the second of each pair, continued with others until the model is full."""
    others = list(dict.fromkeys(text if pair is None else pair for text, pair in texts))
    for at, (text, pair) in enumerate(texts):
        parts, tokens, start = [], 0, at * 31 % len(others)  # so that neighbours share little
        for part in chain([text if pair is None else pair], others[start:], others[:start]):
            parts.append(part)
            tokens += len(tokenizer.ids(part))
            if tokens >= min(limit, LONGEST_TEXT):
                break
        yield Text(" ".join(parts)) if pair is None else Text(text, " ".join(parts))


MAKERS = {SHORT: _short, LONG: _long, UPPER_CASE: _upper_case}
