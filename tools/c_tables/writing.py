"""Python's values as C source."""

import textwrap
from collections.abc import Iterable, Mapping


def literal(value: object) -> str:
    """A string becomes one of code points."""
    if isinstance(value, tuple | list):
        return "{" + ",".join(map(literal, value)) + "}"
    if isinstance(value, str):
        plain = (c if c.isascii() and c.isalnum() else f'\\x{ord(c):x}" U"' for c in value)
        return f'U"{"".join(plain)}"'.removesuffix(' U""')
    return repr(value)


def array(declaration: str, values: Iterable[object]) -> str:
    return _braced(f"static const {declaration}[] =", map(literal, values)) + ";\n"


def enum(values: Mapping[str, int], name: str = "") -> str:
    body = "".join(f"    {key} = {value},\n" for key, value in values.items())
    return f"typedef enum {{\n{body}}} {name};\n" if name else f"enum {{\n{body}}};\n"


def _braced(start: str, items: Iterable[str]) -> str:
    lines = textwrap.fill(", ".join(items), 100, break_long_words=False, break_on_hyphens=False)
    return f"{start} {{\n{lines}\n}}"
