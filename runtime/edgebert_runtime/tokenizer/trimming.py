"""RoBERTa's post-processor leaves the spaces that a token holds out of its offsets."""

from collections.abc import Mapping, Sequence

from .alignment import Span
from .byte_level import SPACE
from .characters import WHITESPACE
from .memo import Memo

_BLANKS = WHITESPACE + SPACE


class OffsetTrimmer:
    def __init__(self, tokens: Sequence[str], *, add_prefix_space: bool) -> None:
        self._margins: Memo[int, Span | None] = Memo(lambda token: margins_of(tokens[token]))
        # A first space that the tokenizer may have added itself is not trimmed.
        self._spares_first_space = add_prefix_space

    def trim(self, ids: list[int], offsets: list[Span], added: Mapping[int, str]) -> None:
        """`added` gives the text that each added token took, by its place in the list."""
        known = self._margins
        for at, token in enumerate(ids):
            if margins := margins_of(added[at]) if at in added else known[token]:
                (start, end), (before, after) = offsets[at], margins
                if not (self._spares_first_space and before == 1 and (at == 0 or start == 0)):
                    start = start + before if start + before < end else end
                if 0 < after <= end:
                    end = max(end - after, start)
                offsets[at] = start, end


def margins_of(token: str) -> Span | None:
    """How many spaces the token starts and ends with, if any."""
    if token[-1:] not in _BLANKS and token[1:2] not in _BLANKS:  # nearly all of them
        return (1, 0) if token[0] in _BLANKS else None
    return len(token) - len(token.lstrip(_BLANKS)), len(token) - len(token.rstrip(_BLANKS))
