"""Unigram: the cut whose pieces have the highest total score, found with Viterbi's algorithm."""

from math import inf

from .definition import Definition

UNKNOWN_PENALTY = 10.0


class Unigram:
    def __init__(self, definition: Definition) -> None:
        self._ids = definition.token_ids()
        self._scores = definition.scores
        self._longest = max(map(len, definition.tokens))
        self._unknown_score = min(definition.scores) - UNKNOWN_PENALTY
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
                token = self._ids.get(word[start:end], token)
            ids.append(token)
            ends.append(end)
            end = start
        return ids[::-1], ends[::-1]

    def _best_last_pieces(self, word: str) -> tuple[list[int], list[int]]:
        """For each prefix of the word, the start and the id of the last piece of its best cut."""
        find, scores, longest = self._ids.get, self._scores, self._longest
        totals, starts, last_ids = [0.0], [0], [0]
        for end in range(1, len(word) + 1):
            best, best_start, best_id = -inf, 0, 0
            token = None
            # Longest first, because the reference gives a tie to the longer piece.
            for start in range(end - longest if end > longest else 0, end):
                token = find(word[start:end])
                if token is not None and (total := totals[start] + scores[token]) > best:
                    best, best_start, best_id = total, start, token
            if token is None and (total := totals[-1] + self._unknown_score) > best:
                best, best_start, best_id = total, end - 1, self.unk_id
            totals.append(best)
            starts.append(best_start)
            last_ids.append(best_id)
        return starts, last_ids
