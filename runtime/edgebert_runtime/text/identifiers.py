"""Find e-mail addresses, keys, dates and long numbers by their form."""

import re
from collections.abc import Collection

from edgebert_runtime.text import identifier_patterns as forms
from edgebert_runtime.text.layers import Marked, merged, stacked

# Where two overlap, the earlier type has the stretch.
TYPES = ("URL", "EMAIL", "SECRET", "IBAN", "IP", "DATE", "CARD", "PHONE", "ADDRESS", "NUMBER")

_FEWEST_DIGITS, _MOST_OF_AN_AMOUNT = 5, 9
_PHONE_DIGITS, _CARD_DIGITS = range(7, 16), range(12, 20)
_CONTEXT = 24


def identifiers(text: str, shape: str, wanted: Collection[str]) -> list[Marked]:
    """Those of the wanted types in a cleaned text, but for addresses."""
    marks, ends = [], {}  # the end of each date and IP address, by its start
    for rank, (label, pattern) in enumerate(forms.PATTERNS):
        for start, end in forms.places(pattern, shape):
            if label in ("DATE", "IP"):
                ends[start] = end
            types = _iban_types(text[start:end]) if label == "IBAN" else [label]
            if chosen := _first_wanted(types, wanted):
                # The longest match names the stretch, so a URL may hold an e-mail address.
                marks.append(Marked(start, end, chosen, end - start - rank / len(forms.PATTERNS)))
    layer = [mark._replace(score=1.0) for mark in merged(marks)]
    numbers = []
    for found in forms.NUMBER.finditer(shape):
        start, end = found.span()
        has_more_digits = len(_digits(text[ends.get(start, start) : end])) >= _FEWEST_DIGITS
        if has_more_digits and (chosen := _first_wanted(_number_types(text, found), wanted)):
            numbers.append(Marked(start, end, chosen))
    return stacked(text, [layer, numbers])


def _first_wanted(types: list[str], wanted: Collection[str]) -> str | None:
    """`types` are all that a stretch may be, likeliest first, so a typo lets no number through."""
    return next((label for label in types if label in wanted), None)


def _digits(written: str) -> list[int]:
    return [int(character) for character in written if character.isdecimal()]


def _iban_types(written: str) -> list[str]:
    characters = [c for c in written[4:] + written[:4] if c.isascii() and c.isalnum()]
    number = int("".join(str(int(character, 36)) for character in characters) or 0)
    return ["IBAN", "NUMBER"] if number % 97 == 1 else ["NUMBER", "IBAN"]


def _number_types(text: str, found: re.Match[str]) -> list[str]:
    (start, end), shape = found.span(), found.string
    digits = _digits(text[start:end])
    if forms.PLAIN_NUMBER.fullmatch(found[0]):
        return []
    beside = forms.BEFORE_AMOUNT.search(shape, max(start - _CONTEXT, 0), start)
    if beside or forms.AFTER_AMOUNT.match(shape, end):
        amounts = forms.BETWEEN_AMOUNTS.split(found[0])
        if all(len(_digits(amount)) <= _MOST_OF_AN_AMOUNT for amount in amounts):
            return []
    if len(digits) in _CARD_DIGITS and found[0][0].isdigit() and _passes_luhn(digits):
        return ["CARD", "NUMBER", *["PHONE"] * (len(digits) in _PHONE_DIGITS)]
    types = ["NUMBER"]
    if len(digits) >= _PHONE_DIGITS.start:
        is_phone = len(digits) in _PHONE_DIGITS and forms.PHONE_FORM.fullmatch(found[0])
        types.insert(0 if is_phone else 1, "PHONE")
    return types + ["CARD"] * (len(digits) >= _CARD_DIGITS.start)


def _passes_luhn(digits: list[int]) -> bool:
    doubled = (sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return (sum(digits[::-2]) + sum(doubled)) % 10 == 0
