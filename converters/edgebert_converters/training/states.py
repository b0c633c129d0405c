"""The teacher's hidden states, which tell a student far more about a text than logits do."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgebert_converters.data import Example
from edgebert_converters.packaging import engine_for
from edgebert_converters.targets.rows import States
from edgebert_runtime.engines.base import Engine, Row
from edgebert_runtime.engines.native.engine import NativeEngine
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Head, Spec
from edgebert_runtime.tasks.tagging.windows import text_windows
from edgebert_runtime.tokenizer import Tokenizer

# States are kept in int8, with so many steps to a standard deviation.
STEPS = 20


class PlacedRow(NamedTuple):
    """Some of a row's tokens, and where each starts in the text: two vocabularies meet there."""

    row: Row
    tokens: Sequence[int]
    starts: Sequence[int]


def states_at(states: States, row: PlacedRow) -> States:
    """From a text's states, those of the row's tokens that start where a teacher's does."""
    index = {start: at for at, start in enumerate(states.places)}
    shared = [at for at, start in enumerate(row.starts) if start in index]
    values = states.values[[index[row.starts[at]] for at in shared]]
    return States([row.tokens[at] for at in shared], values)


def matched_depth(spec: Spec) -> int:
    """Two thirds of the way up. Above that, a fine-tuned model keeps little but its answer."""
    return round(len(spec.layers) * 2 / 3)


def placed_rows(spec: Spec, tokenizer: Tokenizer, example: Example) -> list[PlacedRow]:
    """A tagger's words, or all of a classifier's tokens, in the rows that the model reads."""
    if not spec.head.per_text:
        windows = text_windows(tokenizer, example.text, spec.head.usage.unit, spec.max_length)
        return [PlacedRow(w.row, w.tokens, [start for start, _ in w.places]) for w in windows]
    found = tokenizer.encode(example.text, example.pair, max_length=spec.max_length)
    tokens, starts, before = [0], [-1], 0
    for token, (start, end) in enumerate(found.offsets):
        if end:
            tokens.append(token)
            starts.append(before + start)
        elif token:  # a separator, after which a pair's offsets start again
            before = len(example.text)
    return [PlacedRow(Row(found.ids, found.type_ids), tokens, starts)]


def lower_layers(file: ModelFile, threads: int | None, native: bool) -> Engine:
    """An engine that gives the states at `matched_depth`."""
    layers = file.spec.layers[: matched_depth(file.spec)]
    unused = {"head"} | {one.block for one in file.spec.layers} - {one.block for one in layers}
    tensors = {n: t for n, t in file.manifest["tensors"].items() if n.split(".")[0] not in unused}
    spec = replace(file.spec, head=Head("embedding"), layers=layers)
    manifest = {"spec": spec.to_json(), "tensors": tensors, "known_answers": []}
    lower = ModelFile(manifest, {}, file.in_memory().weights)
    return NativeEngine(lower, threads) if native else engine_for(lower.network(), threads)


class Standardiser:
    """Gives all channels one scale, or a few large ones would be all that is taught."""

    def __init__(self, states: Array) -> None:
        self._mean, self._scale = states.mean(axis=0), STEPS / (states.std(axis=0) + 1e-6)

    def __call__(self, states: Array) -> Array:
        steps: Array = np.rint((states - self._mean) * self._scale).clip(-127, 127)
        return steps.astype(np.int8)
