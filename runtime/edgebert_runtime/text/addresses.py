"""Find street addresses. One starts from a sure sign, and takes in the places and numbers by it."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from edgebert_runtime.text.identifier_patterns import any_of, pattern, places
from edgebert_runtime.text.layers import Marked, merged
from edgebert_runtime.text.shapes import MARK
from edgebert_runtime.text.written_words import WORD

# What a tagger takes a word for.
Kind = Literal["person", "place", "other"]

# In a text's shape, a letter outside ASCII is z: "straze" matches "straße".
_STREET = any_of(
    "street st str road rd avenue ave lane ln boulevard blvd crescent terrace highway hwy parkway"
)
# These are plain words too, so they need a capital, or "at" before the number.
_WEAK_STREET = any_of(
    """
    drive dr way place pl court ct close square sq gardens grove hill park row walk circle trail
    loop plaza mews green parade quay broadway
    """
)
_STREET_FIRST = any_of(
    """
    rue avenue av avda avenida boulevard bd chemin quai allze viale vicolo piazza corso calle
    carrer paseo plaza rua praza ul ulica
    """
)
_STREET_ENDING = any_of(
    """
    strasse straze str weg gasse platz allee straat laan gracht plein vej gade gata gatan vzgen
    veien vegen katu kuja ntie utca
    """
)
_UNIT = any_of("apt apartment suite ste flat p.?_o.?_box postbox postfach psc")
_NOT_IN_A_NAME = any_of(
    "the a an my our your on in at to of for from by and or is am pm hours? minutes? mins? miles?"
)
_PARTICLE = pattern(any_of("de del della dei di do da du des la le el van von am an upon"))

_NAME = rf"(?!{_NOT_IN_A_NAME}[ ])(?:[a-z][a-z'.{MARK}-]{{0,30}}+|\d{{1,3}}(?:st|nd|rd|th))"
_LAST_WORD = rf"(?!{_NOT_IN_A_NAME}[ ])[a-z][a-z'{MARK}-]{{0,30}}+"
_CAPITALISED = rf"(?-i:[A-Z])[a-z'.{MARK}-]{{0,30}}+"
_HOUSE = r"\d{1,5}+[a-z]?(?:[/-]\d{1,4}+[a-z]?)?\b(?![%:]|[.,/-]\d)"
_START = r"(?<![\w$])(?<!\d[:.,])"
_SIGNS = [
    pattern(_START + source)
    for source in (
        rf"{_HOUSE},?[ ](?:{_NAME}[ ]){{1,4}}{_STREET}\b(?:[ ](?-i:[NS][EW]?|[EW])\b)?",
        rf"{_HOUSE},?[ ](?:{_CAPITALISED}[ ]){{0,3}}(?=(?-i:[A-Z]))(?<=[a-z.][ ]){_WEAK_STREET}\b",
        rf"(?<=\bat[ ]){_HOUSE},?[ ](?:{_NAME}[ ]){{1,3}}{_WEAK_STREET}\b",
        rf"(?:{_STREET_FIRST}\.?|(?-i:Via(?=[ ][A-Zd])))(?:[ ]{_NAME}){{1,4}},?[ ]{_HOUSE}",
        rf"{_HOUSE},?[ ]{_STREET_FIRST}\.?(?:[ ]{_PARTICLE.pattern}){{0,2}}[ ]{_LAST_WORD}",
        rf"[a-z{MARK}-]{{0,30}}{_STREET_ENDING}\.?[ ]{_HOUSE}",
        rf"(?:{_UNIT}\.?[ ]\#?|(?:unit|box)[ ](?=\d{{3}}|\d\d?[a-z]\b))[a-z]?{_HOUSE}",
        # Postcodes: the UK's, Canada's, and the US's with its state.
        r"[a-z]{1,2}\d[a-z\d]?[ ]\d(?!st|nd|rd|th|gb|tb)[abd-hjlnp-uw-z]{2}\b",
        r"[a-z]\d[a-z][ ]\d[a-z]\d\b",
        r"(?:(?<=,[ ])(?-i:[A-Z]{2})|[adf]po[ ]a[aep])[ ]\d{5}(?:-\d{4})?\b",
        rf"""(?:address(?:[ ]is|:)|(?:lives?|living|located)[ ](?:at|on))\s{{1,8}}
        (?P<value>(?:{_HOUSE}[ ]){{0,2}}(?:{_CAPITALISED}[ ]){{1,4}}{_HOUSE}
                | {_HOUSE}(?:[ ](?=(?-i:[A-Z])){_LAST_WORD}){{1,4}})""",
    )
]
_NUMBER = pattern(r"\d{1,6}[a-z]?(?:[/-]\d{1,4})?")
_NO_HOUSE = pattern(r"(?:19|20)\d\d|\d|\d-\d")
# A number before a word in lower case counts something: "in Paris 3 times".
_COUNTS = pattern(rf"[ ](?!{_STREET}\b|{_NOT_IN_A_NAME}\b)(?-i:[a-z])|[ ][ap]m\b")
# Between two words of an address. One line break is allowed, and a stop only before a sure sign.
_GAP = pattern(r"(?P<stop>\.)?[ ,]{0,8}+(?:\r?\n[ \t,>]{0,40}+)?")
_POSTCODE_DIGITS = 5


class _Word(NamedTuple):
    start: int
    end: int
    role: Kind | Literal["sign", "number", "particle"] | None


def addresses(shape: str, kind_at: Callable[[int], Kind | None]) -> Iterator[Marked]:
    """The addresses in a cleaned text. `kind_at` tells of the word that starts at an offset."""
    words = list(_words(shape, kind_at))
    at = done = 0
    while at < len(words):
        if words[at].role == "sign" or _is_house_number(shape, words, at):
            first, at = _first(shape, words, at, done), _last(shape, words, at)
            yield Marked(words[first].start, words[at].end, "ADDRESS")
            done = at + 1
        at += 1


def _words(shape: str, kind_at: Callable[[int], Kind | None]) -> Iterator[_Word]:
    """Each sign as one word, and the other words but for punctuation."""
    signs = merged(Marked(*place, "") for sign in _SIGNS for place in places(sign, shape))
    done = 0
    for sign in [*signs, None]:
        for word in WORD.finditer(shape, done, sign.start if sign else len(shape)):
            start, end = word.span()
            if _NUMBER.fullmatch(word[0]):
                counts = len(word[0]) < _POSTCODE_DIGITS and _COUNTS.match(shape, end)
                yield _Word(start, end, None if counts else "number")
            elif _PARTICLE.fullmatch(word[0]):
                yield _Word(start, end, "particle")
            elif word[0][0].isalnum():
                yield _Word(start, end, None if shape.startswith(":", end) else kind_at(start))
        if sign:
            yield _Word(sign.start, done := sign.end, "sign")


def _is_house_number(shape: str, words: list[_Word], at: int) -> bool:
    """Whether a number follows a place, as in "Allika 46", and is no year or score."""
    if at == 0 or (words[at - 1].role, words[at].role) != ("place", "number"):
        return False
    start, end, _ = words[at]
    return shape[words[at - 1].end : start] == " " and not _NO_HOUSE.fullmatch(shape, start, end)


def _first(shape: str, words: list[_Word], at: int, limit: int) -> int:
    """Back along the line, through numbers and, unless a house number came first, names."""
    takes_names = words[at].role == "number" or not shape[words[at].start].isdigit()
    first = at
    while at > limit and shape[words[at - 1].end : words[at].start] == " ":
        at -= 1
        start, end, role = words[at]
        if _NUMBER.fullmatch(shape, start, end) or (takes_names and role in ("place", "other")):
            first = at
        elif not (takes_names and role):  # "Jean Moulin" is in the address if a number precedes it
            break
    return first


def _last(shape: str, words: list[_Word], at: int) -> int:
    last = at
    while at + 1 < len(words):
        gap, role = _GAP.fullmatch(shape, words[at].end, words[at + 1].start), words[at + 1].role
        if not gap or role in (None, "person") or (gap["stop"] and role != "sign"):
            break
        at += 1
        if role != "particle":
            last = at
    return last
