"""The normalizers that look at one character at a time, or at its accents too."""

import functools
import re
import unicodedata
from collections.abc import Callable
from typing import Literal

from . import characters
from .alignment import Origins, realign
from .characters import belongs
from .memo import Memo

_LEAVES_A_MARK = "\ud800"  # a surrogate, which no text holds by now
_MARK_RUN = re.compile("[^\0]{2,}")
_COMBINING_CLASSES = Memo(characters.combining_class)


class CharacterMap:
    """Rewrites each character on its own. On ASCII it has a shortcut, which may only delete."""

    def __init__(self, rewrite: Callable[[int], str], on_ascii: Callable[[str], str] = str) -> None:
        self.rewrite = rewrite
        self._table = Memo(rewrite)
        self.on_ascii = on_ascii

    def apply(self, text: str) -> str:
        return self.on_ascii(text) if text.isascii() else text.translate(self._table)

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        output = self.apply(text)
        if output == text or (text.isascii() and len(output) == len(text)):
            return output, origins
        parts = list(map(self._table.__getitem__, map(ord, text)))
        if len(output) == len(text) and all(parts):
            return output, origins
        return output, [origin for origin, part in zip(origins, parts, strict=True) for _ in part]


class Decompose:
    """NFD or NFKD: expands each character, then sorts each run of marks by combining class."""

    def __init__(self, form: Literal["NFD", "NFKD"]) -> None:
        self.rewrite = functools.partial(characters.decompose, form)
        self._table = Memo(self.rewrite)
        self._expand = CharacterMap(self._table.__getitem__)

    def apply(self, text: str) -> str:
        if text.isascii():
            return text
        expanded = text.translate(self._table)
        order = _canonical_order(expanded)
        return "".join(map(expanded.__getitem__, order)) if order else expanded

    def sources(self, text: str) -> list[tuple[str, int]]:
        """Each character of the output, and how many of the input it uses up."""
        parts = [self._table[ord(char)] for char in text]
        expanded = [(char, int(at == 0)) for part in parts for at, char in enumerate(part)]
        order = _canonical_order("".join(parts))
        # In the reference, a mark that moves takes along only whether it was inserted.
        return [expanded[at] for at in order] if order else expanded

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        if text.isascii():
            return text, origins
        expanded, expanded_origins = self._expand.track(text, origins)
        if not _canonical_order(expanded):
            return expanded, expanded_origins
        chars, consumed = zip(*self.sources(text), strict=True)
        return "".join(chars), realign(origins, consumed)


class Fused:
    """Several character maps and decompositions in one pass over the text.

    The order of marks is all that depends on a character's neighbours, so a text in which a mark
    survives a decomposition goes through the steps one by one.
    """

    def __init__(self, steps: list[CharacterMap | Decompose]) -> None:
        self._steps = steps
        self._all = CharacterMap(functools.partial(_through_all, steps))
        shortcuts = [step.on_ascii for step in steps if isinstance(step, CharacterMap)]
        self._ascii_shortcuts = [shortcut for shortcut in shortcuts if shortcut is not str]

    def apply(self, text: str) -> str:
        if text.isascii():
            for shortcut in self._ascii_shortcuts:
                text = shortcut(text)
            return text
        if _LEAVES_A_MARK not in (output := self._all.apply(text)):
            return output
        for step in self._steps:
            text = step.apply(text)
        return text

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        if text.isascii():
            if len(output := self.apply(text)) == len(text):
                return output, origins
        elif _LEAVES_A_MARK not in (tracked := self._all.track(text, origins))[0]:
            return tracked
        for step in self._steps:
            text, origins = step.track(text, origins)
        return text, origins


def _through_all(steps: list[CharacterMap | Decompose], code: int) -> str:
    text = chr(code)
    for step in steps:
        text = "".join(map(step.rewrite, map(ord, text)))
    reorders = any(isinstance(step, Decompose) for step in steps)
    return _LEAVES_A_MARK if reorders and any(map(unicodedata.combining, text)) else text


class Compose:
    """NFC or NFKC: decomposes, then joins each base with the marks that have a joint form."""

    def __init__(self, form: Literal["NFC", "NFKC"]) -> None:
        self._form = form
        self._decompose = Decompose("NFD" if form == "NFC" else "NFKD")

    def apply(self, text: str) -> str:
        return self.track(text, range(len(text)))[0]

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        if unicodedata.is_normalized(self._form, text):
            return text, origins
        chars: list[str] = []
        consumed: list[int] = []
        base, last_class = None, -1
        for char, count in self._decompose.sources(text):
            own_class = _COMBINING_CLASSES[ord(char)]
            if base is not None and last_class < own_class:
                joint = unicodedata.normalize("NFC", chars[base] + char)
                if len(joint) == 1 and belongs(ord(joint), "NFD"):
                    chars[base] = joint
                    consumed[base] += count
                    continue
            base, last_class = (base, own_class) if own_class else (len(chars), -1)
            chars.append(char)
            consumed.append(count)
        return "".join(chars), realign(origins, consumed)


def _canonical_order(text: str) -> list[int] | None:
    """The indices of the characters in canonical order, or None if they are in order already."""
    classes = text.translate(_COMBINING_CLASSES)
    order = None
    for run in _MARK_RUN.finditer(classes):
        if sorted(run[0]) != list(run[0]):
            order = order or list(range(len(text)))
            order[run.start() : run.end()] = sorted(range(*run.span()), key=classes.__getitem__)
    return order
