"""Properties of characters as the reference sees them, whatever Unicode this Python has."""

import functools
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal

# Unlike str.isspace, this leaves out U+001C to U+001F.
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)


@functools.cache
def _table(name: str) -> Sequence[int]:
    from . import unicode_tables

    return array("I", [int(number, 16) for number in getattr(unicode_tables, name).split()])


def belongs(code: int, table: str) -> bool:
    """Whether a code point is in the set of that name in `unicode_tables`."""
    return bisect_right(_table(table), code) % 2 == 1


def lowercase(code: int) -> str:
    if code == 0x130:
        return "i\u0307"
    runs = _table("LOWERCASE_RUNS")
    starts = range(0, len(runs), 4)
    if found := bisect_right(starts, code, key=runs.__getitem__):
        first, last, stride, target = runs[4 * found - 4 : 4 * found]
        if code <= last and (code - first) % stride == 0:
            return chr(target + code - first)
    return chr(code)


# Unicode never changes a decomposition or a combining class, so Python's values hold for
# every character that the reference's older tables know.
def decompose(form: Literal["NFD", "NFKD"], code: int) -> str:
    return unicodedata.normalize(form, chr(code)) if belongs(code, form) else chr(code)


def combining_class(code: int) -> int:
    return unicodedata.combining(chr(code)) if belongs(code, "COMBINING") else 0
