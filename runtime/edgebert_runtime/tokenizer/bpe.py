"""Byte-pair encoding: join neighbours again and again, by the earliest merge that applies."""

from heapq import heapify, heappop, heappush
from itertools import compress, count, pairwise, repeat
from operator import add, mul

from .definition import Definition


class BytePairs:
    """The vocabulary holds every byte, so no word is unknown."""

    def __init__(self, definition: Definition) -> None:
        self._ids = definition.token_ids()
        self.id_of = self._ids.get
        # A pair of ids is one number, left * base + right, which takes half the memory of a tuple.
        self._base = len(definition.tokens)
        lefts, rights = definition.merges[::2], definition.merges[1::2]
        pairs = map(add, map(mul, lefts, repeat(self._base)), rights)
        self._ranks: dict[int, int] = dict(zip(pairs, count()))
        self.unk_id = self._ids.get(definition.model["unk_token"] or "<unk>", -1)

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends."""
        token_of, rank_of, base, size = self._ids, self._ranks.get, self._base, len(word)
        # For each place in the word: the piece that starts there, its end, and the one before.
        # The end is 0 once a piece has been merged into its left neighbour.
        ids = [token_of[letter] for letter in word]
        ends, previous = list(range(1, size + 1)), list(range(-1, size))
        # A heap keeps long words from taking quadratic time.
        queue = [
            (rank, at)
            for at, (left, right) in enumerate(pairwise(ids))
            if (rank := rank_of(left * base + right)) is not None
        ]
        heapify(queue)
        while queue:
            rank, at = heappop(queue)
            middle = ends[at]
            if not 0 < middle < size or rank_of(ids[at] * base + ids[middle]) != rank:
                continue
            end = ends[at] = ends[middle]
            token = ids[at] = token_of[word[at:end]]
            ends[middle], previous[end] = 0, at
            if at and (rank := rank_of(ids[previous[at]] * base + token)) is not None:
                heappush(queue, (rank, previous[at]))
            if end < size and (rank := rank_of(token * base + ids[end])) is not None:
                heappush(queue, (rank, at))
        return list(compress(ids, ends)), list(filter(None, ends))
