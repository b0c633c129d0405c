"""Build HTML and SVG so that a string is always text, and only an `element` is markup."""

import html
import unicodedata

_VOID = ("meta",)
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


class Markup(str):
    """A string that needs no more escaping."""


def element(name: str, /, *children: str, **attributes: str | float) -> Markup:
    """`class_="a"` gives class="a", and `aria_label` gives aria-label."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
    )
    content = "".join(child if isinstance(child, Markup) else _text(child) for child in children)
    return Markup(f"<{name}{written}>" + ("" if name in _VOID else f"{content}</{name}>"))


def _attribute(value: str | float) -> str:
    return _text(value) if isinstance(value, str) else f"{round(value, 1):g}"


def _text(text: str) -> str:
    return html.escape("".join(map(_visible, text)))


def _visible(character: str) -> str:
    """Controls, lone surrogates and marks that reorder the page are shown as their codes."""
    unsafe = unicodedata.category(character) in ("Cc", "Cs") and character != "\n"
    reorders = unicodedata.bidirectional(character) in _REORDERING
    return ascii(character)[1:-1] if unsafe or reorders else character
