"""Unigram: the cut whose pieces have the highest total score, found with Viterbi's algorithm."""

import functools
from collections import deque
from collections.abc import Iterable
from math import inf

from .definition import Definition

UNKNOWN_PENALTY = 10.0
# Up to this length, trying every substring costs less than knowing which to skip.
SHORT_WORD = 20


class Unigram:
    def __init__(self, definition: Definition) -> None:
        self._ids = definition.token_ids()
        self._scores = definition.scores
        self._unknown_score = min(definition.scores) - UNKNOWN_PENALTY
        known = definition.splittable
        self._splittable = None if known is None else frozenset(known)
        self.unk_id: int = definition.model["unk_id"]

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends. Unknown neighbours make one piece."""
        token = self._ids.get(word)
        if token is not None and self._splittable is not None and token not in self._splittable:
            return [token], [len(word)]
        sizes, last_ids = self._best_last_pieces(word)
        ids, ends = [], []
        end = len(word)
        while end:
            start, token = end - sizes[end], last_ids[end]
            if token == self.unk_id:
                while start and last_ids[start] == self.unk_id:
                    start -= sizes[start]
                token = self._ids.get(word[start:end], token)
            ids.append(token)
            ends.append(end)
            end = start
        return ids[::-1], ends[::-1]

    def splittable(self) -> list[int]:
        """The few pieces that lose to a finer cut. Knowing them spares most words the search."""
        if self._splittable is None:
            self._splittable = frozenset(
                token for piece, token in self._ids.items() if self.cut(piece)[0] != [token]
            )
        return sorted(self._splittable)

    def _best_last_pieces(self, word: str) -> tuple[list[int], list[int]]:
        """For each prefix of the word, the size and the id of the last piece of its best cut."""
        find, scores = self._ids.get, self._scores
        if len(word) <= SHORT_WORD and word[1:].isascii():
            reaches: Iterable[int] = range(1, len(word) + 1)
            totals = deque([0.0])
        else:
            longest, longest_ending_in = self._piece_lengths
            reaches = (min(longest_ending_in.get(c, 1), end) for end, c in enumerate(word, 1))
            totals = deque([0.0], longest)
        sizes, last_ids = [0], [0]
        for end, size in enumerate(reaches, 1):
            best, best_size, best_id = -inf, 1, self.unk_id
            token = None
            # Longest first, because the reference gives a tie to the longer piece.
            while size:
                token = find(word[end - size : end])
                if token is not None and (total := totals[-size] + scores[token]) > best:
                    best, best_size, best_id = total, size, token
                size -= 1
            if token is None and (total := totals[-1] + self._unknown_score) > best:
                best, best_size, best_id = total, 1, self.unk_id
            totals.append(best)
            sizes.append(best_size)
            last_ids.append(best_id)
        return sizes, last_ids

    @functools.cached_property
    def _piece_lengths(self) -> tuple[int, dict[str, int]]:
        """The length of the longest piece: of all, and for each final character."""
        by_ending = {piece[-1]: len(piece) for piece in sorted(self._ids, key=len) if piece}
        return max(by_ending.values(), default=1), by_ending
