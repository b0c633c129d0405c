"""Hide entities in a text."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.tagging.entities import Entity, TagChooser
from edgebert_runtime.tasks.tagging.windows import WordLogits
from edgebert_runtime.text.tags import split_tag
from edgebert_runtime.tokenizer import Tokenizer

# Chosen for recall; docs/running.md has the trade.
REDACTION_THRESHOLD = 0.01
# A name that the model is this sure of is hidden wherever the text repeats it, in any case. If it
# is also a common word, as "Will" is, a repeat still needs this share of the threshold.
_SURE, _SHARE_FOR_REPEATS = 0.9, 1 / 30

_LINE_END = re.compile(r"[\r\n]")


def with_repeats(
    tokenizer: Tokenizer, text: str, words: WordLogits, choose: TagChooser, threshold: float
) -> Array:
    """The words' logits, where each missed repeat of a sure name has those of that name."""
    chances, logits = choose.chances(words.logits), words.logits.copy()
    typed = [text[start:end] for start, end in words.places]
    names = {
        typed[at].lower(): at
        for at in np.flatnonzero(chances > _SURE)
        if typed[at][0].isupper() and len(typed[at]) > 2
    }
    for at in np.flatnonzero(chances < threshold):
        if (word := typed[at].lower()) in names:
            is_common = len(tokenizer.ids(f" {word}")) == 1
            if not is_common or chances[at] >= _SHARE_FOR_REPEATS * threshold:
                logits[at] = words.logits[names[word]]
    return logits


def redacted(text: str, entities: Iterable[Entity]) -> str:
    """Each entity becomes "[TYPE]". One that is wrapped across lines leaves its line ends."""
    parts: list[str] = []
    done = 0
    for entity in entities:
        parts += text[done : entity.start], f"[{entity.label}]", *_LINE_END.findall(entity.text)
        done = entity.end
    return "".join(parts) + text[done:]


def entity_types(asked: Iterable[str], labels: Sequence[str]) -> set[str]:
    """The asked types, once checked: a misspelt one would leave its entities in plain sight."""
    known = sorted({kind for prefix, kind in map(split_tag, labels) if prefix != "O"})
    names = list(asked) if isinstance(asked, Iterable) and not isinstance(asked, str) else []
    if not names or not all(name in known for name in names):
        raise InputError(f"Give a list of this model's entity types. It has {', '.join(known)}.")
    return set(names)
