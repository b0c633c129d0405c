"""What the tasks' ways of scoring a model on labelled examples share."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from edgebert_converters.data import Example, label_number
from edgebert_converters.data.chunking import chunks, pair_of
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.metrics import Scores
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.ranking import Match

Gold = TypeVar("Gold")
Candidates = dict[str, list[tuple[str, bool]]]  # each query's texts, and whether each is relevant


def labelled_chunks(
    examples: Iterable[Example], read: Callable[[Example], Gold], gold: list[Gold]
) -> Iterator[list[Example]]:
    """`gold` gains each example's label as its chunk is given."""
    for chunk in chunks(examples):
        gold += map(read, chunk)  # first, so that a wrong label is reported without a wait
        yield chunk
    if not gold:
        raise InputError("The data holds no examples. Check the file.")


def candidates_in(examples: Iterable[Example]) -> Candidates:
    candidates = defaultdict(list)
    for example in examples:
        candidates[example.text].append((pair_of(example), _is_relevant(example)))
    return candidates


def with_a_relevant_text(candidates: Candidates) -> Candidates:
    judged = {query: rows for query, rows in candidates.items() if any(ok for _, ok in rows)}
    if not judged:
        raise InputError("No query has a relevant text. Label those 1, and the others 0.")
    return judged


def ranking_scores(judged: Candidates, rankings: list[list[Match]]) -> Scores:
    relevant = [
        [rows[match.index][1] for match in ranking]
        for rows, ranking in zip(judged.values(), rankings, strict=True)
    ]
    return metrics.ranking_scores(relevant, [[match.score for match in one] for one in rankings])


def _is_relevant(example: Example) -> bool:
    word = str(example.label).casefold()
    return word in ("true", "yes") or (word not in ("false", "no") and label_number(example) > 0)
