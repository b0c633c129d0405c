"""fastText's files: a text a line, among whose words those that start with __label__ are labels."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from edgebert_runtime.errors import InputError

from .example import Record

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_COMMENTS = re.compile(r"(?<!\S)__comment__.*", re.DOTALL)  # doccano ends a line with them
_QUOTED = '"__label__'  # doccano writes a CSV, so a text with a comma or a break is in quotes


def looks_like_fasttext(lines: Sequence[str]) -> bool:
    labelled = [bool(_LABEL.search(line.removeprefix('"'))) for line in lines]
    has_breaks = labelled[:1] == [True] and any(line.startswith(_QUOTED) for line in lines)
    return has_breaks or sum(labelled) > len(lines) / 2


def fasttext_records(lines: Iterator[str]) -> Iterator[Record]:
    numbered = enumerate(lines, 1)
    for line, written in numbered:
        if written.startswith(_QUOTED):
            rest = (f"{text}\n" for _, text in chain([(line, written)], numbered))
            try:
                (written,) = next(csv.reader(rest, strict=True))
            except (csv.Error, ValueError):
                raise InputError(f"Line {line} has a stray quote. Quote the whole line.") from None
        if written.strip():
            labels = _LABEL.findall(written)
            label = labels[0] if len(labels) == 1 else labels or None
            text = _COMMENTS.sub("", _LABEL.sub("", written)).strip()
            yield Record(line, {"text": text, "label": label}, "fasttext")
