"""WordPiece: the longest piece that fits, again and again from the left."""

from .definition import Definition


class WordPiece:
    def __init__(self, definition: Definition) -> None:
        self._ids = definition.token_ids()
        self._longest = max(map(len, definition.tokens))
        self._continuation: str = definition.model["continuing_subword_prefix"]
        self._longest_word: int = definition.model["max_input_chars_per_word"]
        self.unk_id = self._ids[definition.model["unk_token"]]

    def cut(self, word: str) -> tuple[list[int], list[int]]:
        """The ids of the pieces and where each ends. One unknown piece makes the word unknown."""
        size = len(word)
        if size > self._longest_word:
            return [self.unk_id], [size]
        find = self._ids.get
        ids, ends = [], []
        start, prefix = 0, ""
        while start < size:
            for end in range(min(size, start + self._longest), start, -1):
                if (token := find(prefix + word[start:end])) is not None:
                    break
            else:
                return [self.unk_id], [size]
            ids.append(token)
            ends.append(end)
            start, prefix = end, self._continuation
        return ids, ends
