"""WordPiece: the longest piece that fits, again and again from the left."""

import functools

from .definition import Definition


class WordPiece:
    def __init__(self, definition: Definition) -> None:
        self._ids = definition.token_ids()
        self._continuation: str = definition.model["continuing_subword_prefix"]
        self._longest_word: int = definition.model["max_input_chars_per_word"]
        self.unk_id = self._ids[definition.model["unk_token"]]

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends. One unknown piece makes the word unknown."""
        size = len(word)
        if size > self._longest_word:
            return [self.unk_id], [size]
        find = self._ids.get
        if (token := find(word)) is not None:
            return [token], [size]
        longest = self._longest_piece
        ids, ends = [], []
        start, prefix = 0, ""
        while start < size:
            end = size if size - start < longest else start + longest
            while (token := find(prefix + word[start:end])) is None:
                end -= 1
                if end == start:
                    return [self.unk_id], [size]
            ids.append(token)
            ends.append(end)
            start, prefix = end, self._continuation
        return ids, ends

    @functools.cached_property
    def _longest_piece(self) -> int:
        return max(map(len, self._ids)) or 1
