"""The steps that rewrite text before it is split into words."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any, Literal

from . import characters
from .alignment import Normalizer, Origins, realign
from .characters import WHITESPACE, belongs
from .memo import Memo

# The regular expressions that Replace may hold, and how Python writes them.
REPLACE_PATTERNS = {
    " {2,}": " {2,}",
    r"\s{2,}|[\n\r\t]": f"[{WHITESPACE}]{{2,}}|[\n\r\t]",
}
_ASCII_CLEANING = dict.fromkeys([*range(32), 127]) | dict.fromkeys(b"\t\n\r", " ")
_MARK_RUN = re.compile("[^\0]{2,}")
_COMBINING_CLASSES = Memo(characters.combining_class)


class CharacterMap:
    """Rewrites each character on its own. On ASCII it has a shortcut, which may only delete."""

    def __init__(self, rewrite: Callable[[int], str], on_ascii: Callable[[str], str] = str) -> None:
        self._table = Memo(rewrite)
        self._on_ascii = on_ascii

    def apply(self, text: str) -> str:
        return self._on_ascii(text) if text.isascii() else text.translate(self._table)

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
        self._table = Memo(functools.partial(characters.decompose, form))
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


class Replace:
    def __init__(self, pattern: str, content: str) -> None:
        self._pattern = re.compile(pattern)
        self._content = content
        self._template = content.replace("\\", r"\\")

    def apply(self, text: str) -> str:
        return self._pattern.sub(self._template, text)

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        if not self._pattern.search(text):
            return text, origins
        moved: list[int] = []
        position = 0
        for match in self._pattern.finditer(text):
            moved += origins[position : match.start()]
            position = match.end()
            moved += [origins[position - 1]] * len(self._content)
        moved += origins[position:]
        return self.apply(text), moved


class Strip:
    def __init__(self, *, left: bool, right: bool) -> None:
        self._left = WHITESPACE if left else ""
        self._right = WHITESPACE if right else ""

    def apply(self, text: str) -> str:
        return text.lstrip(self._left).rstrip(self._right)

    def track(self, text: str, origins: Origins) -> tuple[str, Origins]:
        start = len(text) - len(text.lstrip(self._left))
        output = self.apply(text)
        return output, origins[start : start + len(output)]


def _clean(code: int) -> str:
    if belongs(code, "UNCLEAN"):
        return ""
    return " " if chr(code) in WHITESPACE else chr(code)


def _clean_ascii(text: str) -> str:
    return text if text.isprintable() else text.translate(_ASCII_CLEANING)


def _set_chinese_apart(code: int) -> str:
    return f" {chr(code)} " if belongs(code, "CHINESE") else chr(code)


def _without(table: str) -> CharacterMap:
    return CharacterMap(lambda code: "" if belongs(code, table) else chr(code))


def _lowercase() -> CharacterMap:
    return CharacterMap(characters.lowercase, str.lower)


def _bert_steps(settings: dict[str, Any]) -> Iterator[Normalizer]:
    if settings["clean_text"]:
        yield CharacterMap(_clean, _clean_ascii)
    if settings["handle_chinese_chars"]:
        yield CharacterMap(_set_chinese_apart)
    if settings["lowercase"] if settings["strip_accents"] is None else settings["strip_accents"]:
        yield Decompose("NFD")
        yield _without("NONSPACING_MARK")
    if settings["lowercase"]:
        yield _lowercase()


def build_normalizers(settings: dict[str, Any], charsmap: bytes) -> Iterator[Normalizer]:
    """The steps for one normalizer of a tokenizer.json."""
    match settings:
        case {"type": "BertNormalizer"}:
            yield from _bert_steps(settings)
        case {"type": "NFD" | "NFKD" as form}:
            yield Decompose(form)
        case {"type": "NFC" | "NFKC" as form}:
            yield Compose(form)
        case {"type": "StripAccents"}:
            yield _without("MARK")
        case {"type": "Lowercase"}:
            yield _lowercase()
        case {"type": "Strip"}:
            yield Strip(left=settings["strip_left"], right=settings["strip_right"])
        case {"type": "Replace", "pattern": {"String": literal}}:
            yield Replace(re.escape(literal), settings["content"])
        case {"type": "Replace", "pattern": {"Regex": pattern}}:
            yield Replace(REPLACE_PATTERNS[pattern], settings["content"])
        case {"type": "Precompiled"}:
            from .charsmap import Charsmap

            yield Charsmap(charsmap)
        case _:
            raise ValueError(f"unknown normalizer {settings['type']}")
