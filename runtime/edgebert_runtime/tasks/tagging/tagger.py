"""Named entities, or any tag for each word, in text of any length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from edgebert_runtime.engines.base import Row, Run
from edgebert_runtime.engines.batching import run_lazily
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import (
    Item,
    Model,
    as_batch,
    check_count,
    check_threshold,
    run_inputs,
)
from edgebert_runtime.tasks.tagging.entities import (
    REDACTION_THRESHOLD,
    Entity,
    EntityReader,
    TagChooser,
)
from edgebert_runtime.tasks.tagging.incremental import Excerpt, IncrementalTagger
from edgebert_runtime.tasks.tagging.readings import Readings, recases, surest
from edgebert_runtime.tasks.tagging.windows import TagWindow, WordLogits, check_unit, word_windows
from edgebert_runtime.tasks.tokens import Token, TokenLogits, token_windows
from edgebert_runtime.text.recasing import Recaser
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.tags import split_tags
from edgebert_runtime.text.windows import check_text

# Redaction's modules are imported on first use, since their patterns take 25 ms to compile.
if TYPE_CHECKING:
    from edgebert_runtime.tasks.tagging.redaction import Findings

# The engine's output for each of one text's windows.
Outputs = Iterable[tuple[Array, TagWindow]]


class Tagger(Model):
    task = "tagging"

    def _prepare(self) -> None:
        self._all_types = TagChooser(self.labels)
        self._recaser = Recaser(self.tokenizer)

    @property
    def unit(self) -> str:
        """How much text the model reads at once, unless a call says otherwise."""
        return self.head.usage.unit

    @cached_property
    def recase(self) -> bool:
        """Whether text in one case has its capitals restored, unless a call says otherwise."""
        return recases(self.head, self.tokenizer, self._origin)

    def __call__(
        self,
        text: str,
        *,
        threshold: float | None = None,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> list[Entity]:
        """The entities in a text, in order. `unit` is "sentence", "paragraph" or "window".

        With `threshold`, a word that lost to O is kept if its probability of being in an entity
        is at least that. `recase=False` reads lower-case and upper-case text as it is typed.
        """
        return self.batch([text], threshold=threshold, unit=unit, recase=recase)[0]

    def batch(
        self,
        texts: Iterable[str],
        *,
        threshold: float | None = None,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> list[list[Entity]]:
        """Tag many texts. The results are in input order, and the same as one by one."""
        inputs = [(text, None) for text in as_batch(texts)]
        rows = partial(self.rows, unit=unit, recase=recase)
        return self.process(inputs, rows, partial(self.decode, threshold=threshold))

    def rows(
        self, text: str, pair: None = None, *, unit: str | None = None, recase: bool | None = None
    ) -> Iterator[tuple[Row, TagWindow]]:
        """The first step of `batch`: what the engine runs for a text."""
        return _placed(self._readings(unit, recase).for_tagging(text))

    def decode(
        self, ran: Iterable[tuple[str, None, Outputs]], *, threshold: float | None = None
    ) -> Iterator[list[Entity]]:
        """The second step: each text's entities, from the engine's outputs for its `rows`."""
        _check_any_threshold(threshold)
        return (list(self._entities(text, outputs, threshold)) for text, _, outputs in ran)

    def stream(
        self,
        text: str,
        *,
        threshold: float | None = None,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> Iterator[Entity]:
        """The same entities as a call gives, unit by unit, so the caller can stop early."""
        check_text(text)
        _check_any_threshold(threshold)
        rows = self.rows(text, unit=unit, recase=recase)
        return self._entities(text, run_lazily(self._engine.run, rows, 1), threshold)

    def incremental(
        self, *, threshold: float | None = None, unit: str | None = None, recase: bool | None = None
    ) -> IncrementalTagger:
        """For an editor: a function that gives what a call does, and runs only what changed."""
        _check_any_threshold(threshold)
        readings = self._readings(unit, recase)

        def tag(excerpts: Sequence[Excerpt]) -> list[list[Entity]]:
            with self._engine.in_use() as run:
                outputs = _run_each(run, lambda x: readings.for_tagging(x[0], [x[1]]), excerpts)
                ran = zip(excerpts, outputs, strict=True)
                return [list(self._entities(text, own, threshold)) for (text, _), own in ran]

        return IncrementalTagger(tag, readings.unit)

    def redact(
        self,
        text: str,
        *,
        labels: Iterable[str] | None = None,
        threshold: float = REDACTION_THRESHOLD,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> str:
        """The text with its names and identifiers, or those of `labels`, replaced by "[TYPE]".

        The default threshold would rather hide a plain word than miss a name, yet misses some.
        """
        from edgebert_runtime.tasks.tagging.redaction import redacted

        found = self.redactions(
            [text], labels=labels, threshold=threshold, unit=unit, recase=recase
        )
        return redacted(text, found[0])

    def redactions(
        self,
        texts: Iterable[str],
        *,
        labels: Iterable[str] | None = None,
        threshold: float = REDACTION_THRESHOLD,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> list[list[Entity]]:
        """The entities that `redact` would hide in each text.

        A score is that of the surest word, so a doubtful word that is taken in does not lower it.
        An identifier's is 1.
        """
        from edgebert_runtime.tasks.tagging.redaction import as_entities
        from edgebert_runtime.tasks.tagging.repeats import KnownNames

        listed, hidden = as_batch(texts), []
        found = self.findings(listed, labels=labels, threshold=threshold, unit=unit, recase=recase)
        for text, findings in zip(listed, found, strict=True):
            known = KnownNames(self.tokenizer)
            findings.teach(known)
            hidden.append(as_entities(text, findings.hidden(known)))
        return hidden

    def findings(
        self,
        texts: Sequence[str],
        *,
        labels: Iterable[str] | None = None,
        threshold: float = REDACTION_THRESHOLD,
        unit: str | None = None,
        recase: bool | None = None,
    ) -> "list[Findings]":
        """The first step of `redactions`, for texts that share their names, as a row's cells do."""
        from edgebert_runtime.tasks.tagging.names import NameReader
        from edgebert_runtime.tasks.tagging.redaction import Findings, entity_types

        check_threshold(threshold)
        types, readings = entity_types(labels, self.labels), self._readings(unit, recase)
        reader = NameReader(self.labels, types, threshold)
        with self._engine.in_use() as run:
            outputs = _run_each(run, readings.for_redaction, texts)
            return [
                Findings(text, reader.read(text, own), types, threshold)
                for text, own in zip(texts, outputs, strict=True)
            ]

    def tag_words(self, sentences: Iterable[Sequence[str]]) -> list[list[str]]:
        """One tag for each word of sentences that are already split, as in a CoNLL file."""
        listed = as_batch(sentences, "sentences")
        for words in listed:
            if isinstance(words, str) or not all(isinstance(one, str) for one in as_batch(words)):
                raise InputError("Each sentence must be a list of words. Split it first.")
        tags = [["O"] * len(words) for words in listed]  # stays O for a word with no tokens
        both = zip(self.labels, split_tags(self.labels), strict=True)
        names = [label if kind else "O" for label, (_, kind) in both]
        windows = partial(word_windows, self.tokenizer, max_length=self.max_length)
        with self._engine.in_use() as run:
            for own, outputs in zip(tags, _run_each(run, windows, listed), strict=True):
                for logits, window in surest(outputs):
                    for (word, _), best in zip(window.places, logits.argmax(axis=-1), strict=True):
                        own[word] = names[best]
        return tags

    def word_logits(
        self, texts: Iterable[str], *, unit: str | None = None, recase: bool | None = None
    ) -> list[WordLogits]:
        """The model's raw output for each word of each text, in the order of `labels`."""
        listed, readings, found = as_batch(texts), self._readings(unit, recase), []
        with self._engine.in_use() as run:
            for outputs in _run_each(run, readings.for_tagging, listed):
                places: list[Place] = []
                logits: list[Array] = [np.empty((0, len(self.labels)), np.float32)]
                for own, window in surest(outputs):
                    places += window.places
                    logits.append(own)
                found.append(WordLogits(places, np.concatenate(logits)))
        return found

    def token_logits(self, texts: Iterable[str], *, stride: int | None = None) -> list[TokenLogits]:
        """The raw output for each token, reading as much of a text at once as the model can.

        The windows of a longer text share `stride` tokens, or else a quarter of theirs.
        """
        listed, size = as_batch(texts), self.max_length - self.tokenizer.special_count(False)
        if stride is not None:
            check_count(stride, "stride", 0)
            if stride >= size:
                raise InputError(f"stride must be less than the {size} tokens of a window.")
        margin = None if stride is None else stride // 2
        rows = (
            (row, (number, kept, place))
            for number, text in enumerate(listed)
            for row, kept, place in token_windows(self.tokenizer, text, size, margin)
        )
        tokens: list[list[Token]] = [[] for _ in listed]
        logits: list[list[Array]] = [[] for _ in listed]
        with self._engine.in_use() as run:
            for output, (number, kept, place) in run_lazily(run, rows):
                tokens[number] += kept
                logits[number].append(output[place])
        return list(map(TokenLogits, tokens, map(np.concatenate, logits)))

    def _readings(self, unit: str | None, recase: bool | None) -> Readings:
        if recase not in (None, True, False):
            raise InputError(f"{option('recase')} must be True or False.")
        recaser = self._recaser if (self.recase if recase is None else recase) else None
        unit = self.unit if unit is None else check_unit(unit)
        return Readings(self.tokenizer, self.max_length, unit, recaser)

    def _entities(self, text: str, outputs: Outputs, threshold: float | None) -> Iterator[Entity]:
        reader = EntityReader(text, self._all_types)
        for logits, window in surest(outputs):
            yield from reader.read_window(window, logits, threshold)
        yield from reader.finish()


def _check_any_threshold(threshold: float | None) -> None:
    if threshold is not None:
        check_threshold(threshold)


def _run_each(
    run: Run, windows: Callable[[Item], Iterable[TagWindow]], items: Sequence[Item]
) -> Iterator[Outputs]:
    """The outputs of each item's windows, which must be used up before the next are taken."""
    ran = run_inputs(run, [("", item) for item in items], lambda _, item: _placed(windows(item)))
    return (outputs for _, _, outputs in ran)


def _placed(windows: Iterable[TagWindow]) -> Iterator[tuple[Row, TagWindow]]:
    return ((window.row, window) for window in windows)
