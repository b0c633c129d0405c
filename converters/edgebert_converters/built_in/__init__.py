"""Built-in texts on which a conversion is calibrated and verified when the user gives no data.

A language model wrote them for this project. They need no labels, as the float model answers them.
"""

import re
import zlib
from importlib import resources
from typing import NamedTuple

_SENTENCE_END = re.compile(r"(?<=\.)(?<!Dr\.) ")


class Passage(NamedTuple):
    """Each sentence answers one of the questions."""

    sentences: list[str]
    questions: list[str]


def sample_texts() -> list[str]:
    """Distinct texts of many domains, in a fixed order in which any slice is a fair mix."""
    return sorted(_lines("texts.txt"), key=_checksum)


def sample_pairs() -> list[tuple[str, str]]:
    """Related pairs and as many mismatched ones, in a fixed order in which any slice is a mix."""
    lines = sorted(_lines("pairs.tsv"), key=_checksum)
    firsts, seconds = zip(*(line.split("\t") for line in lines), strict=True)
    related = zip(firsts, seconds, strict=True)
    mismatched = zip(firsts, seconds[1:] + seconds[:1], strict=True)
    return sorted([*related, *mismatched], key=lambda pair: _checksum("\t".join(pair)))


def sample_passages() -> list[Passage]:
    rows = (line.split("\t") for line in _lines("passages.tsv"))
    return [Passage(_SENTENCE_END.split(text), questions) for text, *questions in rows]


def _lines(name: str) -> list[str]:
    return (resources.files(__package__) / name).read_text("utf-8").splitlines()


def _checksum(text: str) -> int:
    # The files are grouped by domain. Sorting by checksum shuffles alike on every Python.
    return zlib.crc32(text.encode())
