"""A tagged example as an app would meet it: one string, with entities by their offsets."""

import re
from collections.abc import Sequence

from edgebert_converters.data import Example
from edgebert_converters.scoring.metrics import Span
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.shapes import UNSPACED_SCRIPTS
from edgebert_runtime.text.tags import spans

_ATTACHES_LEFT = re.compile(
    r"[.,;:!?%)\]}\u201d\u3001\u3002\uff01\uff0c\uff1f]+"
    r"|(?i:['\u2019](?:s|ll|re|ve|d|m)|n['\u2019]t)"
)
_ATTACHES_RIGHT = frozenset("([{$\u201c\u3001\u3002\uff01\uff0c\uff1f")


def plain_text(example: Example) -> tuple[str, list[Place]]:
    """The file's own text if it has one, or else `as_written`; and each word's place in it."""
    words = example.words or ()
    if example.text == " ".join(words):
        return as_written(words)
    return example.text, word_places(example.text, words)


def word_places(text: str, words: Sequence[str]) -> list[Place]:
    """The reader sees to it that an example's words stand in its text, in order."""
    places, end = [], 0
    for word in words:
        start = text.index(word, end)
        places.append((start, end := start + len(word)))
    return places


def as_written(words: Sequence[str]) -> tuple[str, list[Place]]:
    """Words joined as people write: ["Ada", "'s", "(", "old", ")"] gives "Ada's (old)"."""
    parts: list[str] = []
    places: list[Place] = []
    end, attach, quoting = 0, True, False
    for word in words:
        closes = word == '"' and quoting
        unspaced = parts and all(map(UNSPACED_SCRIPTS.match, (parts[-1][-1:], word)))
        gap = "" if attach or closes or unspaced or _ATTACHES_LEFT.fullmatch(word) else " "
        parts.append(gap + word)
        places.append((end + len(gap), end := end + len(parts[-1])))
        quoting ^= word == '"'
        attach = word in _ATTACHES_RIGHT or (word == '"' and quoting)
    return "".join(parts), places


def placed_spans(tags: Sequence[str], places: Sequence[Place]) -> list[Span]:
    """The entities that `tags` mark, by their offsets."""
    return [(label, places[first][0], places[past - 1][1]) for label, first, past in spans(tags)]
