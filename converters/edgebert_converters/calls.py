"""How `bench` calls a model. Apart from the tasks, which the process that is timed leaves out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple


class Input(NamedTuple):
    text: str
    pair: str | None = None


class Calls(NamedTuple):
    pairs: Literal["never", "optional", "always"] = "never"
    candidates: int = 0  # if `batch` takes a list for each text, how often the pair stands in it
    needs_mask: bool = False

    def call(self, model: Any, batch: Sequence[Input]) -> Callable[[], object]:
        """Ready to be timed."""
        texts = [entry.text for entry in batch]
        pairs = [[pair] * self.candidates if self.candidates else pair for _, pair in batch]
        if self.pairs == "optional":
            return partial(model.batch, texts, pairs=pairs)
        return partial(model.batch, texts, *([pairs] if self.pairs == "always" else []))
