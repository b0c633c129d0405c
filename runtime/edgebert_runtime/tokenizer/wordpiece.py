"""WordPiece: the longest piece that fits, again and again from the left."""

from .definition import Definition


class WordPiece:
    def __init__(self, definition: Definition) -> None:
        ids = definition.token_ids()
        self.id_of = ids.get
        self._continuation: str = definition.model["continuing_subword_prefix"]
        self._longest_word: int = definition.model["max_input_chars_per_word"]
        self._longest_piece = max(map(len, definition.tokens)) or 1
        self.unk_id = ids[definition.model["unk_token"]]

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends. One unknown piece makes the word unknown."""
        size = len(word)
        if size > self._longest_word:
            return [self.unk_id], [size]
        find, longest = self.id_of, self._longest_piece
        ids, ends = [], []
        end, prefix = 0, ""
        while end < size:
            piece = prefix + word[end : end + longest]
            while (token := find(piece)) is None:
                piece = piece[:-1]
                if piece == prefix:
                    return [self.unk_id], [size]
            end += len(piece) - len(prefix)
            ids.append(token)
            ends.append(end)
            prefix = self._continuation
        return ids, ends
