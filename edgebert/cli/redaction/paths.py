"""Hide the names in files' paths. The placeholders are numbered, so that no two paths collide."""

import mimetypes
import os
import re
from collections import Counter
from collections.abc import Iterable

from edgebert.cli.redaction.finder import Finder
from edgebert_runtime.tasks.tagging.redaction import Findings
from edgebert_runtime.text.layers import merged

_SUFFIXES = {*mimetypes.types_map, ".md", ".rst", ".log", ".jsonl", ".yaml", ".yml", ".toml"}
_JOINER = re.compile(r"[_.+-](?=[^\W\d])|(?<=[^\W\d])[_.+-]")


class PathRedactor:
    """`paths` are all that it will be given, whose own "[PER_1]" no placeholder may repeat."""

    def __init__(self, find: Finder, paths: Iterable[str]) -> None:
        self._find, self._known = find, find.names_in([])
        self._taken = {taken for path in paths for taken in re.findall(r"\[[^][]+\]", path.upper())}
        self._counts: Counter[str] = Counter()
        self._placeholders: dict[str, str] = {}
        self._names: dict[str, str] = {}

    def learn(self, document: Findings) -> None:
        document.teach(self._known)

    def __call__(self, path: str) -> str:
        for name in path.split("/"):
            if name not in self._names:
                self._names[name] = self._redacted(name)
        return "/".join(self._names[name] for name in path.split("/"))

    def _redacted(self, name: str) -> str:
        stem, suffix = os.path.splitext(name)
        if suffix.lower() not in _SUFFIXES:
            stem = name
        # The model knows names with spaces, and the patterns need an address as it is.
        found = self._find([stem, _JOINER.sub(" ", stem)])
        parts: list[str] = []
        done = 0
        for start, end, label, _ in merged(m for one in found for m in one.hidden(self._known)):
            parts += name[done:start], self._placeholder(name[start:end], label)
            done = end
        return "".join(parts) + name[done:]

    def _placeholder(self, value: str, label: str) -> str:
        label = re.sub(r"[^\w-]", "_", label)  # a model's own may hold a slash
        while value not in self._placeholders:
            self._counts[label] += 1
            if (placeholder := f"[{label}_{self._counts[label]}]").upper() not in self._taken:
                self._placeholders[value] = placeholder
        return self._placeholders[value]
