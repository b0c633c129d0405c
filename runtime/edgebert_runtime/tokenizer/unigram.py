"""Unigram: the cut whose pieces have the highest total score, found with Viterbi's algorithm."""

from math import inf

from .definition import Definition
from .trie import NO_PIECE, Trie

UNKNOWN_PENALTY = 10.0


class Unigram:
    def __init__(self, definition: Definition) -> None:
        self._trie = Trie.of(definition.tokens)
        self._scores = definition.scores
        self._unknown_score = min(definition.scores) - UNKNOWN_PENALTY
        self.id_of = self._trie.id_of
        self.unk_id: int = definition.model["unk_id"]

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends. Unknown neighbours make one piece."""
        starts, last_ids = self._best_last_pieces(word)
        ids, ends = [], []
        end = len(word)
        while end:
            start, token = starts[end], last_ids[end]
            if token == self.unk_id:
                while start and last_ids[start] == self.unk_id:
                    start = starts[start]
                if (spelled_out := self.id_of(word[start:end])) is not None:
                    token = spelled_out
            ids.append(token)
            ends.append(end)
            end = start
        return ids[::-1], ends[::-1]

    def _best_last_pieces(self, word: str) -> tuple[list[int], list[int]]:
        """For each prefix of the word, the start and the id of the last piece of its best cut."""
        trie, scores, size = self._trie, self._scores, len(word)
        initials, firsts, ids, find = trie.initials, trie.firsts, trie.ids, trie.labels.find
        starts, last_ids = [0] * (size + 1), [0] * (size + 1)
        totals = [0.0] + [-inf] * size
        # A tie goes to the piece that starts first, as in the reference.
        for start, char in enumerate(word):
            node, so_far, end = initials.get(char, -1), totals[start], start + 1
            is_unknown = node < 0 or ids[node] == NO_PIECE
            if is_unknown and (total := so_far + self._unknown_score) > totals[end]:
                totals[end], starts[end], last_ids[end] = total, start, self.unk_id
            while node > 0:
                token = ids[node]
                if token >= 0 and (total := so_far + scores[token]) > totals[end]:
                    totals[end], starts[end], last_ids[end] = total, start, token
                if end == size:
                    break
                node = find(word[end], firsts[node], firsts[node + 1])
                end += 1
        return starts, last_ids
