"""Hide entities in a text."""

import re
from collections.abc import Iterable, Sequence

from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.tagging.entities import Entity
from edgebert_runtime.text.tags import split_tag

# Chosen for recall; docs/running.md has the trade.
REDACTION_THRESHOLD = 0.005

_LINE_END = re.compile(r"[\r\n]")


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
