"""fastText's files: a text a line, among whose words those that start with __label__ are labels."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .example import Example

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_COMMENTS = re.compile(r"(?<!\S)__comment__.*")  # doccano ends a line with them


def looks_like_fasttext(lines: Sequence[str]) -> bool:
    return sum(bool(_LABEL.search(line)) for line in lines) > len(lines) / 2


def fasttext_examples(lines: Iterable[str]) -> Iterator[Example]:
    for line, written in enumerate(lines, 1):
        if written.strip():
            labels = tuple(_LABEL.findall(written))
            label = labels[0] if len(labels) == 1 else labels or None
            text = _COMMENTS.sub("", _LABEL.sub("", written)).strip()
            yield Example(text, label=label, line=line, columns={"text": text, "label": label})
