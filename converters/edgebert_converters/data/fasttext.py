"""fastText's files: a text a line, among whose words those that start with __label__ are labels."""

import re
from collections.abc import Sequence

from .example import Cells

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_COMMENTS = re.compile(r"(?<!\S)__comment__.*")  # doccano ends a line with them


def looks_like_fasttext(lines: Sequence[str]) -> bool:
    return sum(bool(_LABEL.search(line)) for line in lines) > len(lines) / 2


def fasttext_cells(line: str) -> Cells:
    labels = _LABEL.findall(line)
    text = _COMMENTS.sub("", _LABEL.sub("", line)).strip()
    return {"text": text, "label": labels[0] if len(labels) == 1 else labels or None}
