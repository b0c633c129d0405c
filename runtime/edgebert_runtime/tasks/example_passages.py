"""Cut a long message into passages about as long as a classifier's examples."""

from collections.abc import Iterable

import numpy as np

from edgebert_runtime.text.passages import passages
from edgebert_runtime.text.sentences import Place, sentences
from edgebert_runtime.text.windows import text_parts
from edgebert_runtime.tokenizer import Tokenizer

_MUCH_LONGER = 1.5


def example_tokens(tokenizer: Tokenizer, texts: Iterable[str]) -> int:
    """The length that nine in ten of the examples stay within."""
    lengths = [sum(len(tokenizer.ids(part)) for _, part in text_parts(text)) for text in texts]
    return max(int(np.quantile(lengths, 0.9)), 1)


def like_examples(tokenizer: Tokenizer, text: str, tokens: int) -> list[Place]:
    """None for a text that is not much longer than `tokens`.

    Short sentences join, up to half that length. A sentence that is much longer is cut.
    """
    if not _is_much_longer(tokenizer, text, tokens):
        return []
    found: list[Place] = []
    room = 0  # that the last passage has left
    for start, end in sentences(text):
        if not (sentence := text[start:end].strip()):
            continue
        start = text.index(sentence, start)
        if _is_much_longer(tokenizer, sentence, tokens):
            found += [(start + a, start + b) for a, b in passages(tokenizer, sentence, tokens)]
            room = 0
        elif (count := len(tokenizer.ids(sentence))) <= room and found:
            found[-1], room = (found[-1][0], start + len(sentence)), room - count
        else:
            found.append((start, start + len(sentence)))
            room = tokens // 2 - count
    return found


def _is_much_longer(tokenizer: Tokenizer, text: str, tokens: int) -> bool:
    count = 0
    for _, part in text_parts(text):
        count += len(tokenizer.ids(part))
        if count > _MUCH_LONGER * tokens:
            return True
    return False
