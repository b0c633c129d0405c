"""What classifiers, rerankers and choosers share: a row of logits for a text or a pair."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from edgebert_runtime.engines.base import Row
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.model import Model, Ran
from edgebert_runtime.text.windows import check_text, sliding_windows, text_parts


class TextModel(Model):
    def rows(
        self,
        text: str,
        pair: str | None = None,
        *,
        windows: bool = False,
        prompt: str | None = None,
    ) -> Iterator[tuple[Row, Row]]:
        prompt = self.head.usage.prompt if prompt is None else prompt
        return ((row, row) for row in self._rows(text, pair, windows, prompt))

    def decode(self, ran: Iterable[Ran]) -> Iterator[Any]:
        """Each input's logits, and whether it was cut."""
        for _, _, outputs in ran:
            ((logits, row),) = outputs
            yield logits, row.truncated

    def _run_pairs(
        self, tasks: Sequence[tuple[str, list[str]]], prompt: str | None = None
    ) -> list[tuple[Array, list[bool]]]:
        """Read each text with each of its partners: their logits, and which pairs were cut."""
        pairs = [(text, partner) for text, partners in tasks for partner in partners]
        for _, partner in pairs:
            check_text(partner)  # refuses None, which would be read as no pair
        scored = iter(self.process(pairs, partial(self.rows, prompt=prompt), self.decode))
        results = []
        for _, partners in tasks:
            found = list(islice(scored, len(partners)))
            logits = np.array([output for output, _ in found]).reshape(-1, len(self.labels))
            results.append((logits, [truncated for _, truncated in found]))
        return results

    def _rows(self, text: str, pair: str | None, windows: bool, prompt: str) -> Iterator[Row]:
        frame = self.tokenizer.frame
        ids = self._prompted(prompt, text)
        pair_ids = None if pair is None else self._leading(pair)[1]
        if pair_ids is None:
            row = Row(*frame(ids, max_length=self.max_length))
        else:
            row = self._pair_row(ids, pair_ids)
        if not (windows and row.truncated):
            yield row
            return
        prompt_ids = self.tokenizer.ids(prompt)
        room = self.max_length - self.tokenizer.special_count(pair is not None)
        if pair is None or pair_ids is None:
            for window in self._windows(text, room - len(prompt_ids)):
                yield Row(*frame([*prompt_ids, *window]))
            return
        # The longer text of a pair slides; the shorter stays, in at most half of the room.
        first_slides = len(ids) > len(pair_ids)
        shorter, before = (pair_ids, prompt_ids) if first_slides else (ids, [])
        fixed = shorter[: room // 2]
        size = max(room - len(fixed) - len(before), 1)
        for window in self._windows(text if first_slides else pair, size):
            sides = ([*before, *window], fixed) if first_slides else (fixed, window)
            framed = frame(*sides, max_length=self.max_length)
            yield Row(*framed[:2], truncated=len(fixed) < len(shorter))

    def _windows(self, text: str, size: int) -> Iterator[list[int]]:
        parts = (self.tokenizer.ids(part) for _, part in text_parts(text))
        return (window for window, _ in sliding_windows(parts, size))
