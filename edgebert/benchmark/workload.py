"""Choose the texts to time. The same file gives the same choice on every machine."""

import hashlib
import heapq
import json
import random
import statistics
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from edgebert.benchmark.results import Texts
from edgebert.benchmark.sentences import QUESTION, SENTENCES
from edgebert_converters.calls import Calls, Input
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.fill_mask.masks import find_masks
from edgebert_runtime.tokenizer import Tokenizer

_MOST_TEXTS = 1000
_MOST_IN_A_BAND = 128
_SHORTEST_BAND = 16
_BUILT_IN_LENGTHS = (16, 64, 128, 512)
_BUILT_IN_PER_LENGTH = 8
_BATCH_SIZES = (1, 8, 32)
_TOKENS_IN_A_PASS = 1024  # long texts get a smaller pass, or one would use up the time
_FEWEST_IN_A_PASS = 2


class Sample(NamedTuple):
    """Texts from a user's file."""

    file: str
    inputs: list[Input]


class Band(NamedTuple):
    up_to_tokens: int | None
    median_tokens: int
    inputs: list[Input]


class Workload(NamedTuple):
    """Latency is timed on each band. Throughput is timed on whole passes over `mixed`."""

    calls: Calls
    texts: Texts
    bands: list[Band]
    mixed: list[Input]

    @property
    def batch_sizes(self) -> list[int]:
        return sorted({min(size, len(self.mixed)) for size in _BATCH_SIZES})


def draw_sample(file: str, inputs: Iterable[Input]) -> Sample:
    """Draws from the whole file, which may be sorted, without holding all of it."""
    generator = random.Random(0)
    filled = (entry for entry in inputs if entry.text.strip())
    drawn = heapq.nsmallest(_MOST_TEXTS, filled, key=lambda _: generator.random())
    if not drawn:
        raise InputError(f"There are no texts in {file!r}. Check it, or leave out --data.")
    return Sample(file, drawn)


def own_workload(sample: Sample, calls: Calls, tokenizer: Tokenizer, max_length: int) -> Workload:
    inputs = [_adapted(entry, calls, tokenizer) for entry in sample.inputs]
    if calls.pairs == "always" and any(entry.pair is None for entry in inputs):
        raise InputError(
            f"This model reads pairs of texts, and {sample.file!r} has single ones. "
            "Name both with --text-column and --pair-column, or leave out --data."
        )
    lengths = {entry: _length(entry, tokenizer) for entry in inputs}
    bands = _bands(inputs, lengths, max_length)
    return Workload(calls, _describe(sample.file, inputs), bands, _mixed(inputs, lengths))


def built_in_workload(calls: Calls, tokenizer: Tokenizer, max_length: int) -> Workload:
    def as_input(text: str) -> Input:
        asked = calls.pairs == "always"
        return _adapted(Input(QUESTION, text) if asked else Input(text), calls, tokenizer)

    def passage(first: int, length: int) -> Input:
        text = " ".join(islice(cycle(SENTENCES), first, first + length // 4 + 1))
        ends = [end for _, end in tokenizer.pieces(text).offsets]
        fit = bisect_right(ends, length, key=lambda end: _length(as_input(text[:end]), tokenizer))
        return as_input(text[: ends[max(fit - 1, 0)]])

    sentences = list(map(as_input, SENTENCES))
    passages = [
        passage(first, length)
        for length in sorted({min(length, max_length) for length in _BUILT_IN_LENGTHS})
        for first in range(_BUILT_IN_PER_LENGTH)
    ]
    lengths = {entry: _length(entry, tokenizer) for entry in (*sentences, *passages)}
    bands = _bands(passages, lengths, max_length)
    return Workload(calls, _describe(None, sentences), bands, _mixed(sentences, lengths))


def _adapted(entry: Input, calls: Calls, tokenizer: Tokenizer) -> Input:
    text = entry.text
    if calls.needs_mask and not find_masks(text, tokenizer):
        text = f"{tokenizer.mask_token} {text}"
    return Input(text, None if calls.pairs == "never" else entry.pair)


def _length(entry: Input, tokenizer: Tokenizer) -> int:
    special = tokenizer.special_count(entry.pair is not None)
    return special + len(tokenizer.ids(entry.text)) + len(tokenizer.ids(entry.pair or ""))


def _bands(inputs: Sequence[Input], lengths: dict[Input, int], max_length: int) -> list[Band]:
    """Up to 16 tokens, up to 32 and so on to the model's limit, then one band for the rest."""
    grouped: defaultdict[int | None, list[Input]] = defaultdict(list)
    for entry in inputs:
        length = lengths[entry]
        edge = min(max(_SHORTEST_BAND, 1 << (length - 1).bit_length()), max_length)
        grouped[edge if length <= max_length else None].append(entry)
    kept = {edge: members[:_MOST_IN_A_BAND] for edge, members in grouped.items()}
    bands = (
        Band(edge, statistics.median_low(lengths[entry] for entry in members), members)
        for edge, members in kept.items()
    )
    return sorted(bands, key=lambda band: band.median_tokens)


def _mixed(inputs: Sequence[Input], lengths: dict[Input, int]) -> list[Input]:
    """A few texts whose lengths are spread like those of all, in no order of length."""
    mean, count = statistics.fmean(lengths[entry] for entry in inputs), max(_BATCH_SIZES)
    while count > _FEWEST_IN_A_PASS and count * mean > _TOKENS_IN_A_PASS:
        count //= 2
    by_length = sorted(range(len(inputs)), key=lambda at: lengths[inputs[at]])
    chosen = (by_length[(2 * step + 1) * len(inputs) // (2 * count)] for step in range(count))
    return [inputs[at] for at in sorted(chosen)]


def _describe(file: str | None, inputs: Sequence[Input]) -> Texts:
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
    return Texts(file, len(inputs), any(entry.pair is not None for entry in inputs), digest)
