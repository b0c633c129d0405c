"""SentencePiece's precompiled normalization rules, applied the way `tokenizers` applies them.

That differs from SentencePiece itself. A grapheme under six bytes is replaced as a whole by the
rule for its shortest matching prefix; a longer one is replaced character by character.
"""

import sys
from array import array

from . import graphemes
from .alignment import Origins, realign
from .memo import Memo


class Rules:
    """The byte size of a double-array trie, the trie, then replacements that end in NUL."""

    def __init__(self, blob: bytes) -> None:
        size = int.from_bytes(blob[:4], "little")
        if not 0 < size <= len(blob) - 4 or size % 4:
            raise ValueError("its normalization rules are cut short")
        self._units = array("I", blob[4 : 4 + size])
        if sys.byteorder == "big":
            self._units.byteswap()
        self._replacements = blob[4 + size :].decode().encode() + b"\0"

    def find(self, key: bytes) -> str | None:
        """The replacement for the shortest prefix of the key that has one."""
        units = self._units
        node = _child_offset(units[0])
        for byte in key:
            node ^= byte
            if not byte or node >= len(units) or units[node] & 0x800000FF != byte:
                return None
            unit = units[node]
            node ^= _child_offset(unit)
            if unit & 0x100 and node < len(units):
                start = units[node] & 0x7FFFFFFF
                end = self._replacements.find(0, start)
                return self._replacements[start:end].decode(errors="replace")
        return None

    def rewrite_character(self, code: int) -> str:
        replacement = self.find(chr(code).encode())
        return chr(code) if replacement is None else replacement

    def rewrite_cluster(self, cluster: str) -> tuple[tuple[int, str], ...]:
        """Pairs of a number of characters and the text that takes their place."""
        key = cluster.encode()
        if len(key) < 6 and (replacement := self.find(key)) is not None:
            return ((len(cluster), replacement),)
        return tuple((1, self.rewrite_character(ord(char))) for char in cluster)


def _child_offset(unit: int) -> int:
    return (unit >> 10) << ((unit & 0x200) >> 6)


class Charsmap:
    def __init__(self, blob: bytes) -> None:
        rules = Rules(blob)
        self._characters = Memo(rules.rewrite_character)
        self._clusters = Memo(rules.rewrite_cluster)
        self._keeps_printable_ascii = all(rules.find(bytes([b])) is None for b in range(32, 127))

    def _is_plain(self, text: str) -> bool:
        return self._keeps_printable_ascii and text.isascii() and text.isprintable()

    def _edits(self, text: str) -> list[tuple[int, str]]:
        return [edit for cluster in graphemes.clusters(text) for edit in self._clusters[cluster]]

    def apply(self, text: str) -> str:
        if self._is_plain(text):
            return text
        if graphemes.may_hold_short_clusters(text):
            return "".join([replacement for _, replacement in self._edits(text)])
        return text.translate(self._characters)

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        if self._is_plain(text):
            return text, origins
        if graphemes.may_hold_short_clusters(text):
            edits = self._edits(text)
        else:
            parts = list(map(self._characters.__getitem__, map(ord, text)))
            if len(output := "".join(parts)) == len(text) and all(parts):
                return output, origins
            edits = [(1, part) for part in parts]
        consumed: list[int] = []
        for count, replacement in edits:
            surplus = len(replacement) - count
            consumed += [1] * min(count, len(replacement)) + [0] * surplus
            # The reference loses count of deletions at the very start, and its offsets lag after.
            if surplus < 0 and consumed:
                consumed[-1] -= surplus
        return "".join([replacement for _, replacement in edits]), realign(origins, consumed)
