"""Choose the texts of a conversion, and keep those that tune it apart from those that check it."""

import heapq
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from edgebert_converters.scoring.readings import Text as Text
from edgebert_converters.tasks import task_for
from edgebert_converters.verify import kinds
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.tokenizer import Tokenizer

_MOST_TEXTS = 1200
_MOST_TOKENS = 50_000
MOST_DRAWN = 2 * _MOST_TEXTS  # the rest serve GPTQ alone, under eight bits
_FEWEST_TEXTS = 120
# How many texts of each unusual kind are made for calibration, and for each of the other folds.
_TO_CALIBRATE = {kinds.SHORT: 48, kinds.UPPER_CASE: 12, kinds.LONG: 1}
_TO_VERIFY = {kinds.SHORT: 100, kinds.UPPER_CASE: 40, kinds.LONG: 3}


Fold = Mapping[str, Sequence[Text]]  # by kind of text, the ordinary first


@dataclass(frozen=True)
class Folds:
    calibration: Fold
    # Checks the plain int8 file. If that fails, these choose the precisions instead,
    check: Fold
    # and these must confirm its choice.
    reserve: Fold
    source: str

    def calibration_rows(self, model: Model) -> list[Row]:
        """Each kind spread evenly, for the passes that read only the first few."""
        placed = [
            ((at + 0.5) / len(group), row)
            for group in self.calibration.values()
            for at, text in enumerate(group)
            for row in verified_rows(model, [text])
        ]
        return [row for _, row in sorted(placed)]

    @property
    def check_and_reserve(self) -> Fold:
        both = {**self.check, **self.reserve}
        return {kind: [*self.check.get(kind, ()), *self.reserve.get(kind, ())] for kind in both}


def make_folds(model: Model, given: Iterable[Text] | None, packs: bool = False) -> Folds:
    """`given` is the user's text, if any. `packs` is for under eight bits."""
    task, texts, spare, source = task_for(model.head), [], [], "built-in"
    if given is not None:
        drawn = draw(given, MOST_DRAWN if packs else _MOST_TEXTS)
        texts, spare = drawn[:_MOST_TEXTS], as_read_by(model, drawn[_MOST_TEXTS:])
        if not texts:
            raise InputError(
                f"The data holds no text. Leave out {option('data')} to use built-in texts."
            )
        texts = as_read_by(model, texts)
        enough = len(list(task.arrange(model, texts))) >= _FEWEST_TEXTS
        source = "given" if enough else "given and built-in"
    if source != "given":
        texts = draw([*texts, *task.built_in(model.reads_pairs)])

    texts = list(_within_budget(model, task.arrange(model, texts)))
    sixth, seen = len(texts) // 6, set(texts)
    # A question's context counts too, since GPTQ's errors nearly cancel on what it has read.
    halves = {half for text in texts for half in text if half}
    spare = list(_within_budget(model, filter(halves.isdisjoint, task.arrange(model, spare))))
    seen.update(spare)

    def by_kind(ordinary: list[Text], counts: dict[str, int]) -> Fold:
        """The texts that are made from `ordinary` ones join them, unless another fold has them."""
        fold = {kinds.ORDINARY: ordinary}
        for kind, count in counts.items():
            made = kinds.MAKERS[kind](ordinary, model.tokenizer, model.max_length)
            for text in islice((text for text in made if text not in seen), count):
                seen.add(text)
                fold.setdefault(kind, []).append(text)
        return fold

    # GPTQ does better the more text it sees. Its looser limits take more long texts to tell apart.
    first = (3 if packs else 1) * sixth
    to_verify = _TO_VERIFY | ({kinds.LONG: 6} if packs else {})
    return Folds(
        by_kind(texts[:first] + spare, _TO_CALIBRATE),
        by_kind(texts[first : 4 * sixth], to_verify),
        by_kind(texts[4 * sixth :], to_verify),
        source,
    )


def as_read_by(model: Model, texts: Iterable[Text]) -> list[Text]:
    """A pair counts as two texts for a model that reads none. A document counts by its start."""
    if not model.reads_pairs:
        texts = (Text(half) for text in texts for half in text if half)
    return draw(Text(_start(a, model), b and _start(b, model)) for a, b in texts)


def all_texts(fold: Fold) -> list[Text]:
    return [text for group in fold.values() for text in group]


def verified_rows(model: Model, texts: Iterable[Text]) -> list[Row]:
    keywords = task_for(model.head).verified_with
    return [row for text in texts for row, _ in model.rows(*text, **keywords)]


def draw(texts: Iterable[Text], most: int = _MOST_TEXTS) -> list[Text]:
    """A fair draw that ignores the order of the input, and holds little of it in memory."""

    def lot(text: Text) -> tuple[int, str]:
        joined = f"{text.pair}\t{text.text}"
        return zlib.crc32(joined.encode("utf-8", "replace")), joined

    drawn: set[Text] = set()
    for text in texts:
        if text.text.strip():
            drawn.add(text)
        if len(drawn) >= 4 * most:
            drawn = set(heapq.nsmallest(most, drawn, key=lot))
    return heapq.nsmallest(most, drawn, key=lot)


def _start(text: str, model: Model) -> str:
    tokens = kinds.LONGEST_TEXT
    offsets = model.tokenizer.encode(text, max_length=tokens).offsets
    return text[: max(end for _, end in offsets)] if len(offsets) == tokens else text


def _within_budget(model: Model, texts: Iterable[Text]) -> Iterator[Text]:
    tokens = 0
    for count, text in enumerate(texts):
        if tokens > _MOST_TOKENS and count >= _FEWEST_TEXTS:
            return
        tokens += sum(len(row.ids) for row in verified_rows(model, [text]))
        yield text


def encode(tokenizer: Tokenizer, text: str, pair: str | None, limit: int) -> Row:
    """One row, cut to `limit`, whatever the task."""
    pair_ids = None if pair is None else tokenizer.ids(pair)
    return Row(*tokenizer.frame(tokenizer.ids(text), pair_ids, max_length=limit))
