"""Hide entities in a text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np

from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.tagging.entities import Entity, TagChooser
from edgebert_runtime.tasks.tagging.windows import TagWindow
from edgebert_runtime.text.tags import split_tag

# Chosen for recall; docs/running.md has the trade.
REDACTION_THRESHOLD = 0.01
# A name that the model is this sure of needs only this share of the threshold elsewhere in the
# text. That finds "phillip" after "Phillip", and still leaves "will" after "Will".
_SURE, _SHARE_FOR_REPEATS = 0.9, 1 / 30

_LINE_END = re.compile(r"[\r\n]")


def word_thresholds(
    text: str,
    windows: Sequence[TagWindow],
    logits: Sequence[Array],
    choose: TagChooser,
    threshold: float,
) -> Iterator[Array]:
    """For each window of one text, a threshold for each of its words."""
    names = {
        text[start:end].casefold()
        for window, rows in zip(windows, logits, strict=True)
        for start, end in compress(window.places, choose.chances(rows) > _SURE)
        if text[start].isupper() and end - start > 2
    }
    for window in windows:
        repeats = [text[start:end].casefold() in names for start, end in window.places]
        yield np.where(repeats, _SHARE_FOR_REPEATS * threshold, threshold)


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
