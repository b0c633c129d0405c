"""Find a known name or password wherever a text repeats it, in any case and inside other words."""

import re
import unicodedata
from collections.abc import Container, Iterator
from typing import NamedTuple

from edgebert_runtime.tasks.tagging.names import kind_of
from edgebert_runtime.text.cleaning import cleaned
from edgebert_runtime.text.layers import Marked
from edgebert_runtime.text.recasing import in_lower_case
from edgebert_runtime.text.scanning import Scan
from edgebert_runtime.text.shapes import MARK, UNSPACED, shape_of
from edgebert_runtime.tokenizer import Tokenizer

_TOKEN = re.compile(r"""[^\s.,;:"'()\[\]](?>[.,;:"'()\[\]]*+[^\s.,;:"'()\[\]])*+""")
# An e-mail address, a URL, a path, a file's name or a user's name.
_COMPOUND = re.compile(r"[@/\\_]|\w\.\w|[A-Za-z]\d|[a-z][A-Z]", re.ASCII)
_PART = re.compile(rf"[A-Z]?[a-z{MARK}]++|[A-Z{MARK}]+(?![a-z])|{UNSPACED}++")
_WORD = re.compile(f"[A-Za-z{MARK}]{{2,}}+|{UNSPACED}{{2,}}+")
_INSIDE_A_SENTENCE = re.compile(r"[A-Za-z,] \Z")
_SHORTEST_SECRET = 4
# A person's name of this length also counts at the start or the end of a part: "mkowalczyk".
_AFFIX_LENGTHS = range(4, 31)


class _Name(NamedTuple):
    label: str
    score: float
    is_common: bool  # it is a plain word too, as "Will" is


def _folded(word: str) -> str:
    """Without case or accents."""
    letters = unicodedata.normalize("NFD", word.casefold())
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


class KnownNames:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._names: dict[str, _Name] = {}
        self._secrets: set[str] = set()

    def add_secret(self, secret: str) -> None:
        if len(secret) >= _SHORTEST_SECRET:
            self._secrets.add(cleaned(secret, unwrap=False)[0])

    def add_name(self, typed: str, label: str, score: float = 1.0) -> None:
        """Each word of a name. An address that the model took for one has plain words in it."""
        if "@" in typed or "/" in typed:
            return
        for word, is_common in self._words(typed):
            # The "of" and "the" in a firm's name are no names.
            if kind_of(label) == "person" or not is_common or (word.istitle() and len(word) > 2):
                self._add(word, _Name(label, score, is_common))

    def add_mailbox(self, typed: str, person: str) -> None:
        """A rare word before the @ of an e-mail address is most often a person's name."""
        for word, is_common in self._words(typed):
            if not is_common:
                self._add(word, _Name(person, 1.0, is_common))

    def _words(self, typed: str) -> Iterator[tuple[str, bool]]:
        name = cleaned(typed, unwrap=True)[0]
        for found in _WORD.finditer(shape_of(name)):
            word = name[found.start() : found.end()]
            yield word, len(word) == 2 or len(self._tokenizer.ids(f" {in_lower_case(word)}")) == 1

    def _add(self, word: str, name: _Name) -> None:
        known = self._names.get(key := _folded(word))
        if known is None or (_is_person(name) and not _is_person(known)):
            self._names[key] = name

    def repeats(self, scan: Scan, hinted: Container[int]) -> Iterator[Marked]:
        """`hinted` has the starts of the words that the model gave a faint probability."""
        if not (self._names or self._secrets):
            return
        for token in _TOKEN.finditer(scan.shape):
            if scan.text[token.start() : token.end()] in self._secrets:
                yield Marked(*token.span(), "SECRET")
                continue
            is_compound = bool(_COMPOUND.search(token[0]))
            whole = self._names.get(_folded(scan.text[token.start() : token.end()]))
            parts = [token] if whole else _PART.finditer(scan.shape, *token.span())
            for start, end in map(re.Match.span, parts):
                word = _folded(scan.text[start:end])
                name = self._names.get(word) or (self._at_an_end(word) if is_compound else None)
                if name and (
                    not name.is_common
                    or scan.position(start) in hinted
                    or (_is_person(name) and (is_compound or _has_own_capital(scan, start, end)))
                ):
                    yield Marked(start, end, name.label, name.score)

    def _at_an_end(self, word: str) -> _Name | None:
        """A common word counts only beside an initial, or beside another name."""
        for length in range(_AFFIX_LENGTHS.start, min(len(word), _AFFIX_LENGTHS.stop)):
            for affix, rest in (word[:length], word[length:]), (word[-length:], word[:-length]):
                name = self._names.get(affix)
                is_enough = name and (not name.is_common or len(rest) == 1 or rest in self._names)
                if name and is_enough and _is_person(name):
                    return name
        return None


def _is_person(name: _Name) -> bool:
    return kind_of(name.label) == "person"


def _has_own_capital(scan: Scan, start: int, end: int) -> bool:
    before = _INSIDE_A_SENTENCE.search(scan.shape, max(start - 2, 0), start)
    return bool(before) and scan.text[start:end].istitle()
