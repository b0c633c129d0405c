"""A vocabulary as a tree of characters in flat arrays, with no object for each piece.

A dict of 250,000 pieces takes 40 MB and is built anew at each load. This is stored as it stands,
and a search along a word ends as soon as no piece goes on that way.
"""

import functools
from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate, count, pairwise
from typing import Any

NO_PIECE = -1


class Trie(Sequence[str]):
    """The pieces, indexed by id.

    Nodes are numbered level by level from the root, 0, so the children of a node are the run from
    `firsts[node]` to `firsts[node + 1]`, and `labels.find` picks one of them.
    """

    def __init__(
        self, labels: str, child_counts: Sequence[int], ids: Sequence[int], repeats: list[list[int]]
    ) -> None:
        """`repeats` pairs the id of a piece that comes again later with the id that counts."""
        if not len(labels) == len(child_counts) == len(ids):
            raise ValueError("its vocabulary is cut short")
        self.labels, self.ids, self.repeats = labels, ids, repeats
        self.firsts = array("i", accumulate(child_counts, initial=1))
        # The root has too many children to scan.
        self.initials = dict(zip(labels[1 : self.firsts[1]], count(1)))

    @classmethod
    def of(cls, pieces: Sequence[str]) -> "Trie":
        if isinstance(pieces, Trie):
            return pieces
        labels, child_counts, nodes = ["\0"], [0], [0] * len(pieces)
        unfinished, depth = list(range(len(pieces))), 0
        while unfinished := [at for at in unfinished if len(pieces[at]) > depth]:
            steps = [(nodes[at], pieces[at][depth]) for at in unfinished]
            # Siblings keep the order of the vocabulary, so the likeliest is found first.
            level = sorted(dict.fromkeys(steps), key=lambda step: step[0])
            numbers = dict(zip(level, count(len(labels))))
            for parent, label in level:
                child_counts[parent] += 1
                child_counts.append(0)
                labels.append(label)
            for at, step in zip(unfinished, steps, strict=True):
                nodes[at] = numbers[step]
            depth += 1
        ids = array("i", [NO_PIECE]) * len(labels)
        for at, node in enumerate(nodes):
            ids[node] = at
        repeats = [[at, ids[node]] for at, node in enumerate(nodes) if ids[node] != at]
        trie = cls("".join(labels), child_counts, ids, repeats)
        trie._pieces = pieces
        return trie

    def child_counts(self) -> list[int]:
        return [end - start for start, end in pairwise(self.firsts)]

    def id_of(self, piece: str) -> int | None:
        firsts, find = self.firsts, self.labels.find
        node = self.initials.get(piece[0], -1)
        for char in piece[1:]:
            if node < 0:
                break
            node = find(char, firsts[node], firsts[node + 1])
        return None if node < 0 or self.ids[node] == NO_PIECE else self.ids[node]

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        return self._pieces[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._pieces)

    @functools.cached_property
    def _size(self) -> int:
        return max(self.ids) + 1

    @functools.cached_property
    def _pieces(self) -> Sequence[str]:
        """Tokenizing never needs them spelled out."""
        paths, pieces = [""], [""] * len(self)
        for node, (start, end) in enumerate(pairwise(self.firsts)):
            paths += map(paths[node].__add__, self.labels[start:end])
            if self.ids[node] != NO_PIECE:
                pieces[self.ids[node]] = paths[node]
        for earlier, later in self.repeats:
            pieces[earlier] = pieces[later]
        return pieces
