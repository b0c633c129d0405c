"""Choose the texts of a conversion, and keep those that tune it apart from those that check it."""

import heapq
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgebert_converters.verify.inputs import Text as Text
from edgebert_converters.verify.inputs import as_task_inputs, built_in
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Network
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tasks.model import reads_pairs
from edgebert_runtime.tokenizer import Tokenizer

_MOST_TEXTS = 1200
_MOST_TOKENS = 50_000
_FEWEST_TEXTS = 120


class Sample(NamedTuple):
    text: str
    pair: str | None
    row: Row


@dataclass(frozen=True)
class Folds:
    calibration: Sequence[Sample]
    # Checks the plain int8 file. If that fails, these choose the precisions instead,
    check: Sequence[Sample]
    # and these, which nothing has seen, check the result.
    reserve: Sequence[Sample]
    source: str


def make_folds(network: Network, tokenizer: Tokenizer, given: Iterable[Text] | None) -> Folds:
    """`given` is the user's text, if any."""
    spec, head = network.spec, network.spec.head
    takes_pairs = TASKS[head.task].takes_pairs and reads_pairs(network, tokenizer)
    texts, source = [], "built-in"
    if given is not None:
        texts = draw(given)
        if not texts:
            raise InputError("The data holds no text. Leave out --data to use built-in texts.")
        if not takes_pairs:
            texts = draw(Text(half) for text in texts for half in text if half)
        enough = len(as_task_inputs(texts, spec, tokenizer)) >= _FEWEST_TEXTS
        source = "given" if enough else "given and built-in"
    if source != "given":
        texts = draw([*texts, *built_in(head, takes_pairs)])

    samples = list(_encode(as_task_inputs(texts, spec, tokenizer), tokenizer, spec.max_length))
    sixth = len(samples) // 6
    return Folds(samples[:sixth], samples[sixth : 4 * sixth], samples[4 * sixth :], source)


def draw(texts: Iterable[Text]) -> list[Text]:
    """A fair draw that ignores the order of the input, and holds little of it in memory."""

    def lot(text: Text) -> tuple[int, str]:
        joined = f"{text.pair}\t{text.text}"
        return zlib.crc32(joined.encode("utf-8", "replace")), joined

    drawn: set[Text] = set()
    for text in texts:
        if text.text.strip():
            drawn.add(text)
        if len(drawn) >= 4 * _MOST_TEXTS:
            drawn = set(heapq.nsmallest(_MOST_TEXTS, drawn, key=lot))
    return heapq.nsmallest(_MOST_TEXTS, drawn, key=lot)


def _encode(texts: Iterable[Text], tokenizer: Tokenizer, limit: int) -> Iterator[Sample]:
    tokens = 0
    for count, (text, pair) in enumerate(texts):
        if tokens > _MOST_TOKENS and count >= _FEWEST_TEXTS:
            return
        row = encode(tokenizer, text, pair, limit)
        tokens += len(row.ids)
        yield Sample(text, pair, row)


def encode(tokenizer: Tokenizer, text: str, pair: str | None, limit: int) -> Row:
    pair_ids = None if pair is None else tokenizer.ids(pair)
    return Row(*tokenizer.frame(tokenizer.ids(text), pair_ids, max_length=limit))
