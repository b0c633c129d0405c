"""The steps that rewrite text before it is split into words."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from . import characters
from .alignment import Normalizer, Origins
from .character_maps import CharacterMap, Compose, Decompose, Fused
from .characters import WHITESPACE, belongs

# The regular expressions that Replace may hold, and how Python writes them.
REPLACE_PATTERNS = {
    " {2,}": " {2,}",
    r"\s{2,}|[\n\r\t]": f"[{WHITESPACE}]{{2,}}|[\n\r\t]",
}
_ASCII_CLEANING = dict.fromkeys([*range(32), 127]) | dict.fromkeys(b"\t\n\r", " ")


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


def single_steps(normalizers: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """BertNormalizer is several steps. Three of them have no name in tokenizer.json."""
    for settings in normalizers:
        if settings["type"] != "BertNormalizer":
            yield settings
            continue
        lowers, strips = settings["lowercase"], settings["strip_accents"]
        steps = {
            "Clean": settings["clean_text"],
            "SetChineseApart": settings["handle_chinese_chars"],
            **dict.fromkeys(("NFD", "StripNonspacing"), lowers if strips is None else strips),
            "Lowercase": lowers,
        }
        yield from ({"type": name} for name, is_used in steps.items() if is_used)


def build_normalizers(normalizers: list[dict[str, Any]], charsmap: bytes) -> list[Normalizer]:
    """The steps for the normalizers of a tokenizer.json."""
    built: list[Normalizer] = []
    steps = (_step(settings, charsmap) for settings in single_steps(normalizers))
    for _, group in groupby(steps, lambda step: isinstance(step, CharacterMap | Decompose)):
        run = list(group)
        by_character = [step for step in run if isinstance(step, CharacterMap | Decompose)]
        built += [Fused(by_character)] if len(by_character) > 1 else run
    return built


def _step(settings: dict[str, Any], charsmap: bytes) -> Normalizer:
    match settings:
        case {"type": "Clean"}:
            return CharacterMap(_clean, _clean_ascii)
        case {"type": "SetChineseApart"}:
            return CharacterMap(_set_chinese_apart)
        case {"type": "NFD" | "NFKD" as form}:
            return Decompose(form)
        case {"type": "NFC" | "NFKC" as form}:
            return Compose(form)
        case {"type": "StripNonspacing"}:
            return _without("NONSPACING_MARK")
        case {"type": "StripAccents"}:
            return _without("MARK")
        case {"type": "Lowercase"}:
            return CharacterMap(characters.lowercase, str.lower)
        case {"type": "Strip"}:
            return Strip(left=settings["strip_left"], right=settings["strip_right"])
        case {"type": "Replace", "pattern": {"String": literal}}:
            return Replace(re.escape(literal), settings["content"])
        case {"type": "Replace", "pattern": {"Regex": pattern}}:
            return Replace(REPLACE_PATTERNS[pattern], settings["content"])
        case {"type": "Precompiled"}:
            from .charsmap import Charsmap

            return Charsmap(charsmap)
    raise ValueError(f"unknown normalizer {settings['type']}")
