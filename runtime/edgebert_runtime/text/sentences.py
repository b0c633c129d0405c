"""Cut a document into paragraphs or sentences, lazily and in linear time.

A doubtful end is left uncut: two sentences together cost little, but a cut can halve a name.
"""

import re
from collections.abc import Iterator

from edgebert_runtime.text.abbreviations import ABBREVIATIONS, TITLES

Place = tuple[int, int]

SOFT_HYPHEN = "\u00ad"
_BREAKS = "\n\r\v\f\x85\u2028\u2029"
# An ellipsis, and the stops of Armenian, Arabic, Urdu, Devanagari, Myanmar, Ethiopic and Khmer.
_STOPS = ".!?\u2026\u0589\u061f\u06d4\u0964\u0965\u104b\u1362\u17d4"
_WIDE_STOPS = "\u3002\uff01\uff1f\uff61"  # no space follows these
_CLOSERS = "\"')\\]\u00bb\u2019\u201d\u300d\u300f\uff09"

# A quoted e-mail starts its lines with ">".
LINE_BREAK = re.compile(rf"[{_BREAKS}][\s>]*+")
_END = re.compile(rf"[{_STOPS}{_WIDE_STOPS}][{_STOPS}{_WIDE_STOPS}{_CLOSERS}]*+")
_NEXT_WORD = re.compile(r"\s[\s>]*+(\w{1,20}\.?|\S)")
_LAST_WORD = re.compile(r"[\w.]*")
_DOTTED = re.compile(r"(?:[^\W\d]{1,2}\.){0,6}[^\W\d]|\d\d?")
_LINE = re.compile(rf"[^{_BREAKS}]*")
_ITEM = re.compile(r"(?:[-*+#\u2022\u2013]+|\d\d?[.)]|[\w-]+:)\s|\|")
_STOP_IN_LINE = re.compile(rf"[{_STOPS}][{_CLOSERS}]*(?!\S)|[{_WIDE_STOPS}]")

# After an abbreviation, only these show that a new sentence has begun.
_OPENERS = frozenset(
    """
    A After An And As At But For He Her His However I If In It Its On Our She That The Their There
    These They This We What When You
    """.split()  # noqa: SIM905
)
# The lengths of the lines that editors and mail programs wrap.
_SHORTEST_FULL_LINE, _LONGEST_FULL_LINE = 60, 120
_LONGEST_ABBREVIATION, _LONGEST_NAME = 12, 30  # how far to look back from a stop


def paragraphs(text: str) -> Iterator[Place]:
    """The stretches between line breaks, other than the breaks that only wrap a line."""
    start = line = 0
    for gap in LINE_BREAK.finditer(text):
        if not _wraps(text, line, gap):
            yield start, gap.start()
            start = gap.end()
        line = gap.end()
    yield start, len(text)


def sentences(text: str) -> Iterator[Place]:
    """They may be blank, or have white space at their ends."""
    for start, end in paragraphs(text):
        yield from sentences_of(text, start, end)


def sentences_of(text: str, start: int, end: int) -> Iterator[Place]:
    """The sentences of one paragraph."""
    for stop in _END.finditer(text, start, end):
        if stop[0][0] in _WIDE_STOPS:
            yield start, stop.end()
            start = stop.end()
        elif (word := _NEXT_WORD.match(text, stop.end(), end)) and _ends(text, stop, word[1]):
            yield start, stop.end()
            start = word.start(1)
    yield start, end


def _ends(text: str, stop: re.Match[str], next_word: str) -> bool:
    if stop[0] != ".":  # as in: "Why?" she asked
        return not next_word[0].islower()
    backwards = _LAST_WORD.match(
        text[max(stop.start() - _LONGEST_ABBREVIATION, 0) : stop.start()][::-1]
    )
    word = backwards[0][::-1] if backwards else ""
    if _is_among(word, TITLES):
        return False
    if len(word) == 1 and word.isupper() and _follows_a_name(text, stop.start() - 1):
        return False  # as in: Maria A. He
    if _is_among(word, ABBREVIATIONS) or _DOTTED.fullmatch(word):
        return next_word in _OPENERS
    return True


def _is_among(word: str, words: frozenset[str]) -> bool:
    return word.isascii() and (word in words or word.title() in words)


def _follows_a_name(text: str, position: int) -> bool:
    before = text[max(position - _LONGEST_NAME, 0) : position].split()
    return bool(before) and before[-1][0].isupper()


def _wraps(text: str, line_start: int, gap: re.Match[str]) -> bool:
    """Whether a line runs on into the next, as prose does and a list or an address does not."""
    if len(gap[0].splitlines()) > 1 + (gap[0][-1] not in _BREAKS):  # a blank line
        return False
    line = text[line_start : gap.start()].strip()
    found = _LINE.match(text, gap.end(), gap.end() + _LONGEST_FULL_LINE)
    following = found[0] if found else ""
    if not line or "\t" in line or line.endswith(":") or _ITEM.match(following):
        return False
    if len(line) > _LONGEST_FULL_LINE:
        return following[:1].islower()
    if len(line) >= _SHORTEST_FULL_LINE or line.endswith(("-", SOFT_HYPHEN)):
        return True
    # Two words in lower case make prose. "Rio de Janeiro" has one, and "paris" is a whole line.
    words = _lower_case_words(line) if " " in line else 0
    if _STOP_IN_LINE.search(following):
        return words > 0
    return words > 1 and _lower_case_words(following) > 0


def _lower_case_words(line: str) -> int:
    """Scripts that have no capitals count too."""
    return sum(word[0].isalpha() and not word[0].isupper() for word in line.split())
