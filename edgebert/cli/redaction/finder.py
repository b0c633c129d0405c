"""A tagger with the command's settings for redaction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from edgebert_runtime.tasks.tagging.redaction import Findings
from edgebert_runtime.tasks.tagging.repeats import KnownNames
from edgebert_runtime.tasks.tagging.tagger import Tagger


@dataclass(frozen=True)
class Finder:
    tag: Tagger
    types: set[str]
    keywords: dict[str, Any]

    def __call__(self, texts: Sequence[str]) -> list[Findings]:
        return self.tag.findings(texts, labels=self.types, **self.keywords)

    def names_in(self, found: Iterable[Findings]) -> KnownNames:
        known = KnownNames(self.tag.tokenizer)
        for findings in found:
            findings.teach(known)
        return known
