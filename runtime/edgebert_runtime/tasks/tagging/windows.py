"""Cut a text into the rows that a tagger reads, and is trained and verified on."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import UNITS, Unit
from edgebert_runtime.format.spec import Array
from edgebert_runtime.text.cleaning import cleaned
from edgebert_runtime.text.sentences import Place, paragraphs, sentences
from edgebert_runtime.text.windows import check_text, sliding_windows, text_parts
from edgebert_runtime.text.written_words import written_words
from edgebert_runtime.tokenizer import Pieces, Tokenizer

# A longer "sentence" is a table or text with no stops. A model that learned from sentences tags
# worse at positions that few of them reach.
SENTENCE_TOKENS = 128

# Gives a text other capitals and the same length, or "" if it need not be read.
Recase = Callable[[str], str]
# Tokens' ids, each word's first token among them, and the words' places.
_Part = tuple[list[int], list[int], list[Place]]


class Spelling(Enum):
    """How a window spells its words, where a reader of its outputs has to know."""

    TYPED = auto()
    RIVAL = auto()  # a headline as typed, which the next window has with its capitals restored
    RESTORED = auto()
    BOLD = auto()  # what the windows before it had, with more capitals


class TagWindow(NamedTuple):
    """A row, and the words whose tags are taken from it."""

    row: Row
    tokens: list[int]  # each word's first, in the row
    places: list[Place]
    starts_unit: bool  # no entity runs on from the window before
    spelling: Spelling = Spelling.TYPED


class WordLogits(NamedTuple):
    """`logits` has a row for each word, and `places` the word's offsets in the text."""

    places: list[Place]
    logits: Array


def check_unit(unit: str) -> Unit:
    if unit not in UNITS:
        raise InputError(f"unit must be one of {', '.join(map(repr, UNITS))}.")
    return unit


def text_windows(
    tokenizer: Tokenizer, text: str, unit: str, max_length: int, recase: Recase | None = None
) -> Iterator[TagWindow]:
    """A row for each sentence or paragraph, and overlapping ones where that is too long."""
    for place in units(text, unit):
        yield from unit_windows(tokenizer, text, place, unit, max_length, recase)


def units(text: str, unit: str) -> Iterator[Place]:
    """The stretches that a model reads apart from each other."""
    check_text(text)
    if unit == "window":
        yield 0, len(text)
        return
    for start, end in sentences(text) if unit == "sentence" else paragraphs(text):
        if stretch := text[start:end].lstrip():
            left = end - len(stretch)
            yield left, left + len(stretch.rstrip())


def unit_windows(
    tokenizer: Tokenizer, text: str, place: Place, unit: str, max_length: int, recase: Recase | None
) -> Iterator[TagWindow]:
    """The rows for one of a text's `units`."""
    start, end = place
    limit = min(max_length, SENTENCE_TOKENS) if unit == "sentence" else max_length
    parts = _parts(tokenizer, text[start:end], start, recase, unwrap=unit != "window")
    return _windows(tokenizer, parts, limit)


def window_texts(tokenizer: Tokenizer, text: str, unit: str, max_length: int) -> Iterator[str]:
    """What the model reads of a text, as one text for each row."""
    for window in text_windows(tokenizer, text, unit, max_length):
        yield cleaned(text[window.places[0][0] : window.places[-1][1]], unwrap=unit != "window")[0]


def word_windows(
    tokenizer: Tokenizer, words: Sequence[str], max_length: int
) -> Iterator[TagWindow]:
    """The rows for words that are already split. Word i has the place (i, i + 1)."""
    pieces, firsts = pieces_of_words(tokenizer, words)
    found = {token: (word, word + 1) for word, token in enumerate(firsts) if token is not None}
    return _windows(tokenizer, [(pieces.ids, list(found), list(found.values()))], max_length)


def pieces_of_words(tokenizer: Tokenizer, words: Sequence[str]) -> tuple[Pieces, list[int | None]]:
    """The tokens of words joined by spaces, and each word's first token, if it has any."""
    composed = [cleaned(word, unwrap=False)[0] for word in words]
    pieces = tokenizer.pieces(" ".join(composed))
    # A token is placed by its end, since its start may take in the space before the word.
    word_ends = [end - 1 for end in accumulate(len(word) + 1 for word in composed)]
    first_tokens: list[int | None] = [None] * len(words)
    for token, (_, end) in reversed(list(enumerate(pieces.offsets))):
        first_tokens[bisect_left(word_ends, end)] = token
    return pieces, first_tokens


def _parts(
    tokenizer: Tokenizer, text: str, offset: int, recase: Recase | None, *, unwrap: bool
) -> Iterator[_Part]:
    for start, part in text_parts(text):
        clean, origins = cleaned(part, unwrap=unwrap)
        if recase:
            clean = recase(clean)
        pieces = tokenizer.pieces(clean)
        firsts, places = written_words(clean, pieces)
        if origins:
            places = [(origins[left], origins[right]) for left, right in places]
        if shift := offset + start:
            places = [(shift + left, shift + right) for left, right in places]
        yield pieces.ids, firsts, places


def _windows(tokenizer: Tokenizer, parts: Iterable[_Part], max_length: int) -> Iterator[TagWindow]:
    # The words that await a window. Their tokens are counted from the first part on.
    firsts: list[int] = []
    places: list[Place] = []

    def ids() -> Iterator[list[int]]:
        before = 0
        for part_ids, part_firsts, part_places in parts:
            firsts.extend([before + first for first in part_firsts] if before else part_firsts)
            places.extend(part_places)
            before += len(part_ids)
            yield part_ids

    done, starts_unit = 0, True
    for window, kept in sliding_windows(ids(), max_length - tokenizer.special_count(False)):
        shift = tokenizer.prefix_length + kept.start - done
        done += kept.stop - kept.start
        if count := bisect_left(firsts, done):
            tokens = [first + shift for first in firsts[:count]]
            yield TagWindow(Row(*tokenizer.frame(window)), tokens, places[:count], starts_unit)
            del firsts[:count], places[:count]
            starts_unit = False
