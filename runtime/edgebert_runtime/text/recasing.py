"""Restore capitals from a cased tokenizer's own vocabulary. A text's length never changes."""

import re
from typing import NamedTuple

from edgebert_runtime.text.shapes import MARK, shape_of
from edgebert_runtime.tokenizer import Tokenizer
from edgebert_runtime.tokenizer.memo import LONGEST_KEY, Memo

# The letters of "10am" and "she's" that follow the digit or the apostrophe are an ending.
_LETTERS = re.compile(
    rf"(?P<ending>(?<=\d)[A-Za-z]++|(?<=[A-Za-z]')[A-Za-z]{{1,2}}\b)|[A-Za-z{MARK}]++", re.ASCII
)
# These get no capital. They follow a name far more often than they end one, or lack an apostrophe.
_PLAIN_WORDS = frozenset(
    """
    a about after again all also am an and are as at be been before but by called can could did
    does for from had has have he her here his if in is it just me my not now of on or our out
    said says sent she should so that the then there they this to today told too up us was we went
    were when who will with would yesterday you your
    cant couldnt didnt doesnt dont hes im isnt ive shes thats wasnt whats wont wouldnt youre
    """.split()  # noqa: SIM905
)


def is_caseless(text: str) -> bool:
    """Whether it is all in lower case or all in upper case."""
    return text.islower() or text.isupper()


def in_lower_case(text: str) -> str:
    """A letter such as "İ", which would become two, stays."""
    return "".join(lower if len(lower := letter.lower()) == 1 else letter for letter in text)


def in_upper_case(text: str) -> str:
    return "".join(upper if len(upper := letter.upper()) == 1 else letter for letter in text)


class _Spellings(NamedTuple):
    likeliest: str
    bold: str  # as a name, if it may well be one
    name: str


class Recaser:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._spellings: Memo[str, _Spellings] = Memo(self._spellings_of)

    def if_caseless(self, text: str) -> str:
        """A text that has both cases stays as it is."""
        return self.restored(text) if is_caseless(text) else text

    def restored(self, text: str, *, boldly: bool = False) -> str:
        """Each word that is typed in one case takes its likeliest spelling.

        `boldly` also gives a capital to the first word, to every rare word, and to the word after
        one that got a capital, which may be a surname such as "price".
        """
        parts: list[str] = []
        done, after_name = 0, False
        for found in _LETTERS.finditer(shape_of(text)):
            start, end = found.span()
            if not is_caseless(typed := text[start:end]) or len(typed) > LONGEST_KEY:
                continue
            word, may_be_surname = in_lower_case(typed), after_name and text[done:start] == " "
            is_initial = len(word) == 1 and text.startswith(".", end)
            after_name = False
            if not found["ending"] and (is_initial or word not in _PLAIN_WORDS):
                likeliest, bold, name = self._spellings[word]
                word = bold if boldly else likeliest
                after_name = boldly and len(word) > 1 and word == name
                if may_be_surname:
                    word = name
            parts += text[done:start], _capitalised(word) if boldly and start == 0 else word
            done = end
        return "".join(parts) + text[done:]

    def _spellings_of(self, word: str) -> _Spellings:
        """The likeliest has the fewest tokens.

        Of whole tokens, the lowest id is the commonest. A word that no token spells is most often
        a name, so there a tie goes to the capitalised spelling.
        """
        name = f"Mc{_capitalised(word[2:])}" if word.startswith("mc") else _capitalised(word)
        if len(word) == 1:
            return _Spellings(name, name, name)
        costs = {spelling: self._cost(spelling) for spelling in (name, word, in_upper_case(word))}
        likeliest = min(costs, key=costs.__getitem__)
        return _Spellings(likeliest, name if costs[likeliest][0] > 1 else likeliest, name)

    def _cost(self, spelling: str) -> tuple[int, int]:
        ids = self._tokenizer.ids(f" {spelling}")
        if self._tokenizer.unk_id in ids:
            return len(spelling) + 1, 0
        return len(ids), ids[0] if len(ids) == 1 else 0


def _capitalised(word: str) -> str:
    return in_upper_case(word[:1]) + word[1:]
