"""Added tokens, such as [SEP]: where the text spells one out, it is taken whole."""

import re
from collections.abc import Iterable, Iterator

from .characters import WHITESPACE, belongs
from .definition import AddedToken

# Fails at once, without a scan of the text.
_NOTHING = r"\A(?!)"


class AddedTokenFinder:
    def __init__(self, tokens: dict[str, AddedToken]) -> None:
        """The keys are the spellings to look for."""
        self._tokens = tokens
        longest_first = sorted(filter(None, tokens), key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or _NOTHING)
        self.search = self._pattern.search

    def split(self, text: str) -> Iterable[tuple[int, int, int | None]]:
        """Cover the text with (start, end, id); the id is None for ordinary text."""
        return self._split(text) if self.search(text) else [(0, len(text), None)]

    def _split(self, text: str) -> Iterator[tuple[int, int, int | None]]:
        position = 0
        for match in self._pattern.finditer(text):
            token = self._tokens[match[0]]
            start, end = match.span()
            if token.single_word and _touches_a_word(text, start, end):
                continue
            if token.lstrip:
                start = position + len(text[position:start].rstrip(WHITESPACE))
            if token.rstrip:
                end = max(end, position)
                while end < len(text) and text[end] in WHITESPACE:
                    end += 1
            if position < start:
                yield position, start, None
            if start < end:
                yield start, end, token.id
            position = end
        if position < len(text):
            yield position, len(text), None


def _touches_a_word(text: str, start: int, end: int) -> bool:
    neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
    return any(belongs(ord(char), "WORD") for char in neighbours)
