"""Put scored texts in order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.utf16 import Utf16Counter


@dataclass(frozen=True)
class Match:
    """`index` is the text's place in the list that was ranked.

    `text[start:end]` is the passage that matched, or else the whole text.
    """

    index: int
    text: str
    score: float
    truncated: bool
    start: int = 0
    end: int = -1

    def __post_init__(self) -> None:
        if self.end < 0:
            object.__setattr__(self, "end", len(self.text))

    @property
    def start_utf16(self) -> int:
        return Utf16Counter(self.text)(self.start)

    @property
    def end_utf16(self) -> int:
        return Utf16Counter(self.text)(self.end)


def best_first(scores: Array, count: int | None = None) -> list[int]:
    """The places of the highest scores. Equal scores keep their order."""
    places = np.arange(len(scores))
    if count is not None and count < len(scores):
        places = places[scores >= np.partition(scores, -count)[-count]]
    best: list[int] = places[np.argsort(-scores[places], kind="stable")][:count].tolist()
    return best


def ranked(
    texts: Sequence[str], scores: Array, truncated: Sequence[bool], top_k: int | None
) -> list[Match]:
    return [
        Match(at, texts[at], scores.item(at), bool(truncated[at]))
        for at in best_first(scores, top_k)
    ]
