"""What classifiers, rerankers and choosers share: a row of logits for a text or a pair."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from edgebert_runtime.engines.base import Row
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import Model, Ran
from edgebert_runtime.text.windows import check_text


class Window(NamedTuple):
    row: Row
    passage: tuple[int, int] | None = None  # set where a text is judged passage by passage


class TextModel(Model):
    def rows(
        self, text: str, pair: str | None = None, *, windows: bool = True, prompt: str | None = None
    ) -> Iterator[tuple[Row, Window]]:
        prompt = self.head.usage.prompt if prompt is None else prompt
        return ((row, Window(row)) for row in self._rows(text, pair, windows, prompt))

    def decode(self, ran: Iterable[Ran]) -> Iterator[Any]:
        """Each input's logits, and whether it was cut."""
        for _, _, outputs in ran:
            found = [(output, window.row.truncated) for output, window in outputs]
            logits = np.array([output for output, _ in found])
            yield self._combined(logits), any(truncated for _, truncated in found)

    def _combined(self, logits: Array) -> Array:
        """From [windows, labels] to [labels]."""
        mean: Array = logits.mean(axis=0)
        return mean

    def _run_pairs(
        self, tasks: Sequence[tuple[str, list[str]]], windows: bool
    ) -> list[tuple[Array, list[bool]]]:
        """Read each text with each of its partners: their logits, and which pairs were cut."""
        pairs = [(text, partner) for text, partners in tasks for partner in partners]
        for _, partner in pairs:
            check_text(partner)  # refuses None, which would be read as no pair
        rows = partial(self.rows, windows=windows)
        scored, results = iter(self.process(pairs, rows, self.decode)), []
        for _, partners in tasks:
            found = list(islice(scored, len(partners)))
            logits = np.array([output for output, _ in found]).reshape(-1, len(self.labels))
            results.append((logits, [truncated for _, truncated in found]))
        return results

    def _rows(self, text: str, pair: str | None, windows: bool, prompt: str) -> Iterator[Row]:
        frame = self.tokenizer.frame
        ids = self._prompted(prompt, text)
        pair_ids = [] if pair is None else self._leading(pair)[1]
        if pair is None:
            row = Row(*frame(ids, max_length=self.max_length))
        else:
            row = self._pair_row(ids, pair_ids)
        if not (windows and row.truncated):
            yield row
            return
        before = self.tokenizer.ids(prompt)
        room = self.max_length - self.tokenizer.special_count(pair is not None)
        if pair is None:
            for window in self._windows(text, max(room - len(before), 1)):
                yield Row(*frame([*before, *window], max_length=self.max_length))
            return
        # A text that fits in half of the room stays, and the other slides in the rest.
        first_room = len(ids) if len(ids) <= room // 2 else max(room - len(pair_ids), room // 2)
        firsts = [ids]
        if len(ids) > first_room:
            parts = self._windows(text, max(first_room - len(before), 1))
            firsts = [[*before, *window] for window in parts]
        seconds = list(self._windows(pair, room - first_room))
        # Two long texts are read side by side, since each window with each would not be linear.
        count = max(len(firsts), len(seconds))
        for at in range(count):
            sides = firsts[at * len(firsts) // count], seconds[at * len(seconds) // count]
            yield Row(*frame(*sides, max_length=self.max_length))
