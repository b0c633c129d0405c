"""RoBERTa's post-processor leaves the spaces that a token holds out of its offsets."""

from collections.abc import Mapping, Sequence

from .alignment import Span
from .byte_level import SPACE
from .characters import WHITESPACE
from .memo import Memo

_BLANKS = WHITESPACE + SPACE


class OffsetTrimmer:
    def __init__(self, tokens: Sequence[str], *, add_prefix_space: bool) -> None:
        self._margins = Memo[int, Span | None](lambda token: _margins(tokens[token]))
        self._spares_first_space = add_prefix_space

    def trim(self, ids: list[int], offsets: list[Span], added: Mapping[int, str]) -> None:
        """`added` gives the text that each added token took, by its place in the list."""
        known = self._margins
        for at, token in enumerate(ids):
            if margins := _margins(added[at]) if at in added else known[token]:
                (start, end), (before, after) = offsets[at], margins
                if not (self._spares_first_space and before == 1 and (at == 0 or start == 0)):
                    start = start + before if start + before < end else end
                if 0 < after <= end:
                    end = max(end - after, start)
                offsets[at] = start, end


def _margins(token: str) -> Span | None:
    """How many spaces the token starts and ends with, if any."""
    margins = len(token) - len(token.lstrip(_BLANKS)), len(token) - len(token.rstrip(_BLANKS))
    return margins if any(margins) else None
