"""Which spellings of each sentence a cased tagger reads, and which one's answer counts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from edgebert_runtime.encoder.numpy_ops import softmax
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.tagging.windows import Recase, Spelling, TagWindow, unit_windows, units
from edgebert_runtime.text.recasing import Recaser, is_caseless
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.tags import split_tags
from edgebert_runtime.tokenizer import Tokenizer

# Up to this many characters in capitals may be a headline, which a model may know as typed.
_LONGEST_HEADLINE = 120


def can_recase(labels: Iterable[str], tokenizer: Tokenizer) -> bool:
    """Whether it is a cased model of entities."""
    has_no_entity_tag = ("O", "") in split_tags(labels)
    return has_no_entity_tag and not tokenizer.description["lowercase"]


def recases(head: Head, tokenizer: Tokenizer, origin: Mapping[str, Any]) -> bool:
    """A file that does not say was written before conversion decided it.

    A model that edgebert trained may have had its capitalised tokens added last, so that their
    ids say nothing of how common they are.
    """
    if head.usage.recase is not None:
        return head.usage.recase
    is_wordpiece = tokenizer.description["kind"] == "wordpiece"
    return is_wordpiece and "made_by" not in origin and can_recase(head.labels, tokenizer)


@dataclass(frozen=True)
class Readings:
    """Cuts texts into windows. Without a `recaser`, each unit is read once, as typed."""

    tokenizer: Tokenizer
    max_length: int
    unit: str
    recaser: Recaser | None

    def for_tagging(self, text: str, places: Iterable[Place] | None = None) -> Iterator[TagWindow]:
        """The windows of a text's units, or of those at `places`. They go through `surest`."""
        recase = self.recaser.if_caseless if self.recaser else None
        for start, end in units(text, self.unit) if places is None else places:
            windows = self._windows(text, (start, end), recase)
            if self.recaser and end - start <= _LONGEST_HEADLINE and text[start:end].isupper():
                typed, restored = list(self._windows(text, (start, end), None)), list(windows)
                if len(typed) == len(restored) == 1 and typed != restored:
                    yield typed[0]._replace(spelling=Spelling.RIVAL)
                windows = iter(restored)
            yield from windows

    def for_redaction(self, text: str) -> Iterator[TagWindow]:
        """Each unit, and then its bold spelling, for the names that still lack their capitals."""
        for start, end in units(text, self.unit):
            if self.recaser is None:
                yield from self._windows(text, (start, end), None)
                continue
            first = Spelling.RESTORED if is_caseless(text[start:end]) else Spelling.TYPED
            for spelling, recase in (first, self.recaser.if_caseless), (Spelling.BOLD, self._bold):
                for window in self._windows(text, (start, end), recase):
                    yield window._replace(spelling=spelling)

    def _bold(self, text: str) -> str:
        assert self.recaser
        bold = self.recaser.restored(text.replace("_", " "), boldly=True)  # as in to_ada_lovelace
        return "" if bold == self.recaser.if_caseless(text) else bold

    def _windows(self, text: str, place: Place, recase: Recase | None) -> Iterator[TagWindow]:
        return unit_windows(self.tokenizer, text, place, self.unit, self.max_length, recase)


def surest(outputs: Iterable[tuple[Array, TagWindow]]) -> Iterator[tuple[Array, TagWindow]]:
    """The logits of each window's words. Of a headline's two readings, the surer one counts."""
    rival = None
    for output, window in outputs:
        reading = output.take(window.tokens, axis=0), window
        if window.spelling == Spelling.RIVAL:
            rival = reading
        else:
            yield reading if rival is None else min(reading, rival, key=_doubt)
            rival = None


def _doubt(reading: tuple[Array, TagWindow]) -> float:
    return float((1 - softmax(reading[0]).max(axis=-1)).sum())
