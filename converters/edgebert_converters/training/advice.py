"""Notes on data that is too scarce, and on scores that should not be trusted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from edgebert_converters.scoring.readings import Reading
from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.tasks import task_for
from edgebert_runtime.format.spec import Head
from edgebert_runtime.text.tags import split_tag

_FEW_HELD_OUT = 100
_FEW_OF_A_LABEL = 10
_NAMES_SHOWN = 10


def on_data(head: Head, rows: Sequence[TrainingRow], held_out: int) -> Iterator[str]:
    if not held_out:
        yield "No text was held out, so there are no scores. Check the model with `edgebert eval`."
    elif held_out < _FEW_HELD_OUT:
        yield (
            f"Only {held_out} texts were held out, too few to trust: a score on them may be off "
            f"by {min(held_out**-0.5, 1):.0%}. Add text, or check the model with `edgebert eval`."
        )
    if rare := _rare_labels(head, rows):
        more = f" and {len(rare) - _NAMES_SHOWN} more" if len(rare) > _NAMES_SHOWN else ""
        yield (
            f"These labels occur fewer than {_FEW_OF_A_LABEL} times in the training text, so the "
            f"model may never give them: {', '.join(rare[:_NAMES_SHOWN])}{more}. Add examples."
        )
    if head.per_text and (cut := sum(x.input.truncated for x in rows)):
        yield f"{cut} of the training texts were cut at the model's length limit."


def is_poor(head: Head, scores: Mapping[str, Any]) -> bool:
    """Whether held-out scores are near what a model that reads nothing would get."""
    if head.problem == "regression":
        return (scores["pearson"] or 0) < 0.3
    if head.problem == "multi_label" or not head.per_text:
        return bool(scores["f1"] < 0.3)
    commonest = max(label["support"] for label in scores["labels"].values())
    return bool(scores["accuracy"] <= commonest / scores["count"] < 1)


def labels_contradict(head: Head, scores: Mapping[str, Any], readings: Sequence[Reading]) -> bool:
    """From a teacher's scores and answers. Values may correlate and yet be on another scale."""
    if head.problem == "regression":
        spread = np.std([reading.output for reading in readings])
        if scores["root_mean_squared_error"] > spread:
            return True
    return is_poor(head, scores)


def _rare_labels(head: Head, rows: Sequence[TrainingRow]) -> list[str]:
    if head.problem == "regression" or task_for(head).finds_spans:
        return []
    totals = np.zeros(len(head.labels))
    for row in rows:
        if row.gold is not None:
            totals += row.gold.sum(axis=0)
        elif row.teacher is not None:
            logits = row.teacher
            bar = 0 if head.problem == "multi_label" else logits.max(axis=1, keepdims=True)
            totals += (logits >= bar).sum(axis=0)
    counts = Counter[str]()
    for label, total in zip(head.labels, totals, strict=True):
        counts[label if head.per_text else split_tag(label)[1]] += int(total)
    return [name for name, count in counts.items() if name and count < _FEW_OF_A_LABEL]
