"""Check the rows that `fit` is given, and settle their labels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.tasks.model import as_batch
from edgebert_runtime.text.label_cells import Label, as_tuple, label_lists, problem_of

PROBLEMS = ("single_label", "multi_label")
MOST_LABELS = 2000
_WHOLE_NUMBER = re.compile(r"\s*-?\d{1,15}(\.0+|(?:\.0+)?[eE]\+?0*\d)?\s*")

Rows = Iterable[Mapping[str, Any] | Sequence[Any]]


class LabelledRows(NamedTuple):
    """Different texts, each with its labels. Those of a text that is out of scope are None."""

    texts: list[str]
    answers: list[frozenset[str] | None]
    labels: tuple[str, ...]
    multi_label: bool


def read_rows(
    rows: Rows, problem: str | None, out_of_scope: str | None, notes: list[str]
) -> LabelledRows:
    if problem not in (None, *PROBLEMS):
        raise InputError(f"{option('problem')} must be {' or '.join(PROBLEMS)}, not {problem!r}.")
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError('data must be a list of rows, such as {"text": ..., "label": ...}.')
    given = [_read(row, number) for number, row in enumerate(as_batch(rows), start=1)]
    filled = [(number, *row) for number, row in enumerate(given, start=1) if row[0].strip()]
    cells = [label for _, _, label in filled]
    if (problem := problem or problem_of(cells)) == "regression":
        raise InputError(
            "The labels look like regression targets, which `edgebert train` learns. If they are "
            f"names, give {option('problem', 'single_label')}."
        )
    multi_label = problem == "multi_label"
    lists = label_lists(cells) if multi_label else map(as_tuple, cells)
    read = [(text, list(names)) for (_, text, _), names in zip(filled, lists, strict=True)]
    if blank := len(given) - len(read):
        notes.append(f"{blank} of the rows have no text, and were left out.")
    odd = [number for number, _, label in filled if len(as_tuple(label)) != 1]
    if odd and not multi_label:
        raise InputError(
            f"Row {odd[0]} needs exactly one label, or give {option('problem', 'multi_label')}."
        )

    if all(_WHOLE_NUMBER.fullmatch(name) for _, names in read for name in names):
        read = [(text, list(map(_without_point, names))) for text, names in read]
        out_of_scope = out_of_scope and _without_point(str(out_of_scope))
    spelling = spellings((name for _, names in read for name in names), notes)
    outside = _outside(out_of_scope, spelling.values())
    spelled = [(text, frozenset(map(spelling.__getitem__, names))) for text, names in read]
    if any(outside in names and len(names) > 1 for _, names in spelled):
        raise InputError(f"A row has {outside!r} beside another label. Give it one or the other.")
    texts, answers = _without_repeats(spelled, notes)
    labels = sorted({name for names in answers for name in names} - {outside}, key=natural_order)
    if len(labels) < (1 if multi_label else 2) or len(set(answers)) < 2:
        raise InputError(
            f"The rows need at least two different labels. Check {option('label_column')}."
        )
    if len(labels) > MOST_LABELS:
        raise InputError(
            f"There are {len(labels):,} different labels, and fit takes {MOST_LABELS:,}. Check "
            f"{option('label_column')}."
        )
    counts = Counter(name for names in answers for name in names)
    if 0 < len(alone := [name for name in labels if counts[name] == 1]) < len(labels) / 2:
        notes.append(
            f"{len(alone)} label(s) have a single example, and may be typos or missing values: "
            f"{', '.join(repr(name[:40]) for name in alone[:10])}."
        )
    in_scope = [None if outside in names else names for names in answers]
    return LabelledRows(texts, in_scope, tuple(labels), multi_label)


def spellings(names: Iterable[str], notes: list[str]) -> dict[str, str]:
    """Labels that differ only in case, Unicode form or outer spaces take the commonest spelling."""
    alike = defaultdict(list)
    for name, _ in Counter(names).most_common():
        alike[_folded(name)].append(name)
    if merged := [" = ".join(group) for group in alike.values() if len(group) > 1]:
        notes.append(f"These spellings were taken for one label: {'; '.join(merged)}.")
    return {name: group[0].strip() for group in alike.values() for name in group}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _without_point(name: str) -> str:
    """pandas and spreadsheets write the label 1 as 1.0 or 1E+00."""
    number = _WHOLE_NUMBER.fullmatch(name)
    return f"{float(name):.0f}" if number and number[1] else name


def natural_order(name: str) -> list[str]:
    """Puts 2 before 10, so that a numbered label's position is its number."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def name_as_text(label: str) -> str | None:
    """`card_arrival` and `CardArrival` read as words. `3` and `LABEL_3` say nothing."""
    if not any(map(str.isalpha, label)) or re.fullmatch(r"(?i)label_\d+", label):
        return None
    return re.sub(r"[_./:]+|(?<=[a-z])(?=[A-Z])", " ", label).strip()


def _read(row: object, number: int) -> tuple[str, Label]:
    match row:
        case {"text": str(text), "label": label} | {"text": str(text), "labels": label}:
            pass
        case (str(text), label):
            pass
        case _:
            raise InputError(
                f'Row {number} must be {{"text": ..., "label": ...}} or (text, label), '
                "where the text is a string."
            )
    if isinstance(label, list | tuple | set | frozenset | np.ndarray):
        return text, tuple(_name(one, number) for one in label)
    return text, _name(label, number)


def _name(label: object, number: int) -> str:
    if isinstance(label, bool | np.bool_) or (isinstance(label, str) and label.strip()):
        return str(label)
    if isinstance(label, Real) and float(label).is_integer():
        return f"{float(label):.0f}"
    raise InputError(
        f"Row {number} has a label that is neither a name nor a whole number. Fill it in, or "
        "remove the row. For regression, use `edgebert train`."
    )


def _outside(wanted: str | None, names: Iterable[str]) -> str | None:
    if wanted is None:
        return None
    for name in names:
        if _folded(name) == _folded(str(wanted)):
            return name
    raise InputError(
        f"No row has the label {wanted!r}. Check {option('out_of_scope')}, or leave it out."
    )


def _without_repeats(
    rows: Iterable[tuple[str, frozenset[str]]], notes: list[str]
) -> tuple[list[str], list[frozenset[str]]]:
    """A repeat would vouch for itself in cross-validation. A later row corrects an earlier one."""
    repeats = defaultdict(list)
    for text, names in rows:
        repeats[" ".join(text.casefold().split())].append((text, names))
    if changed := sum(len({names for _, names in group}) > 1 for group in repeats.values()):
        notes.append(f"{changed} of the texts come again with another label. The last row holds.")
    last = [group[-1] for group in repeats.values()]
    return [text for text, _ in last], [names for _, names in last]
