"""Byte-pair encoding: join neighbours again and again, by the earliest merge that applies."""

import functools
from heapq import heapify, heappop, heappush
from itertools import pairwise

from .definition import Definition

_GONE = -1


class BytePairs:
    """The vocabulary holds every byte, so no word is unknown."""

    def __init__(self, definition: Definition) -> None:
        self._ids = definition.token_ids()
        self._merges = definition.merges
        known = definition.splittable
        self._splittable = None if known is None else frozenset(known)
        self.unk_id = self._ids.get(definition.model["unk_token"] or "<unk>", -1)

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends."""
        token = self._ids.get(word)
        if token is not None and self._splittable is not None and token not in self._splittable:
            return [token], [len(word)]
        ids, ends = self._merged(word)
        kept = [at for at, token in enumerate(ids) if token != _GONE]
        return [ids[at] for at in kept], [ends[at] for at in kept]

    def _merged(self, word: str) -> tuple[list[int], list[int]]:
        """For each place in the word, the id and the end of the piece that starts there."""
        token_of, rank_of, size = self._ids, self._ranks.get, len(word)
        ids = [token_of[char] for char in word]
        ends, previous = list(range(1, size + 1)), list(range(-1, size))
        # A heap keeps long words from taking quadratic time.
        queue = [
            (rank, at)
            for at, pair in enumerate(pairwise(ids))
            if (rank := rank_of(pair)) is not None
        ]
        heapify(queue)
        while queue:
            rank, at = heappop(queue)
            right = ends[at]
            if right == size or rank_of((ids[at], ids[right])) != rank:
                continue
            end = ends[at] = ends[right]
            token = ids[at] = token_of[word[at:end]]
            ids[right], previous[end] = _GONE, at
            if at and (rank := rank_of((ids[previous[at]], token))) is not None:
                heappush(queue, (rank, previous[at]))
            if end < size and (rank := rank_of((token, ids[end]))) is not None:
                heappush(queue, (rank, at))
        return ids, ends

    def splittable(self) -> list[int]:
        """The few pieces that the merges do not arrive at. The rest need no merging."""
        if self._splittable is None:
            letters = {piece for piece in self._ids if len(piece) == 1}
            self._splittable = frozenset(
                token
                for piece, token in self._ids.items()
                if letters.issuperset(piece) and self.cut(piece)[0] != [token]
            )
        return sorted(self._splittable)

    @functools.cached_property
    def _ranks(self) -> dict[tuple[int, int], int]:
        pairs = zip(self._merges[::2], self._merges[1::2], strict=True)
        return {pair: rank for rank, pair in enumerate(pairs)}
