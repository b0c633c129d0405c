"""Work out from a file's labels which head `train` has to give an encoder."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from edgebert_converters.checkpoint.settings import unnamed_labels
from edgebert_converters.data import Example, label_number
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Head, Problem
from edgebert_runtime.text.tags import split_tag

_SEPARATOR = re.compile("[,;|]")
_FRACTION = re.compile(r"[+\-−]?\d*\.\d*[1-9]\d*(?:[eE][+-]?\d+)?")


def head_for(
    examples: Sequence[Example], problem: Problem | None, notes: list[str]
) -> tuple[Head, list[Example]]:
    """The head, and the examples with their labels spelled as it spells them."""
    if any(example.tags is not None for example in examples):
        if problem is not None:
            raise InputError("The data has a tag for each word, so leave out --problem.")
        return _tagging_head(examples), list(examples)

    if problem is None:
        problem = _tell_problem(examples)
        if problem == "regression":
            notes.append("The labels were read as amounts; --problem can overrule that.")
    if problem == "multi_label":
        examples = _with_label_lists(examples)
    else:
        examples = [replace(example, label=_only_label(example)) for example in examples]
    if problem == "regression":
        if len(set(map(label_number, examples))) < 2:
            raise InputError("Every label has the same value. Check --label-column.")
        return Head("classification", ("value",), problem), list(examples)

    spelling = _spellings(examples, notes)
    names = tuple(sorted(set(spelling.values()), key=_natural_order))
    if len(names) < (2 if problem == "single_label" else 1):
        raise InputError("Every row has the same label. Check --label-column.")
    if problem == "single_label" and 2 * len(names) > len(examples):
        raise InputError(
            f"There are {len(names)} different labels for {len(examples)} texts, too many to "
            "learn. Check --label-column, or give --problem regression if they are amounts."
        )
    respelled = [
        replace(example, label=tuple(spelling[name] for name in _labels(example)))
        for example in examples
    ]
    return Head("classification", names, problem), respelled


def _tagging_head(examples: Sequence[Example]) -> Head:
    """IOB2, whatever scheme the file uses; bare types, as in parts of speech, stay bare."""
    if untagged := next((example for example in examples if example.tags is None), None):
        raise InputError(f"Line {untagged.line} has no tags. Add them, or remove the line.")
    tags = {tag for example in examples for tag in example.tags or ()}
    if all(tag.isdigit() for tag in tags):
        raise InputError("The tags are numbers, which do not say where entities are. Use names.")
    kinds = sorted({split_tag(tag)[1] for tag in tags} - {""})
    if not kinds:
        raise InputError("Every word is tagged O. Check --label-column.")
    if tags.issuperset(kinds):
        return Head("tagging", ("O", *kinds))
    return Head("tagging", ("O", *(f"{prefix}-{kind}" for kind in kinds for prefix in "BI")))


def _tell_problem(examples: Sequence[Example]) -> Problem:
    if any(isinstance(example.label, tuple) and len(example.label) != 1 for example in examples):
        return "multi_label"
    cells = {label for example in examples for label in _labels(example)}
    if any(map(_FRACTION.fullmatch, cells)) and not any(re.search("[a-df-z]", c) for c in cells):
        return "regression"
    for cell in sorted(cells):
        if _SEPARATOR.search(cell) and cells.intersection(_parts(cell)):
            raise InputError(
                f"The label {cell[:60]!r} may be one name, a list of several or a number. Say "
                "which with --problem single_label, multi_label or regression."
            )
    return "single_label"


def _labels(example: Example) -> tuple[str, ...]:
    return (example.label,) if isinstance(example.label, str) else example.label or ()


def _only_label(example: Example) -> str:
    labels = _labels(example)
    if len(labels) != 1:
        raise InputError(
            f"Line {example.line} has {len(labels) or 'no'} labels. Give it one, remove the row, "
            "or give --problem multi_label if a text may have any number."
        )
    return labels[0]


def _parts(cell: str) -> tuple[str, ...]:
    parts = (part.strip().strip("'\"") for part in _SEPARATOR.split(cell.strip("[]")))
    return tuple(filter(None, parts))


def _with_label_lists(examples: Sequence[Example]) -> list[Example]:
    lists = [_parts(e.label) if isinstance(e.label, str) else e.label or () for e in examples]
    are_flags = all(label in ("0", "1", "0.0", "1.0") for labels in lists for label in labels)
    if are_flags and len(set(map(len, lists))) == 1:
        names = unnamed_labels(len(lists[0]))
        lists = [
            tuple(name for name, flag in zip(names, flags, strict=True) if float(flag))
            for flags in lists
        ]
    return [replace(example, label=labels) for example, labels in zip(examples, lists, strict=True)]


def _spellings(examples: Sequence[Example], notes: list[str]) -> dict[str, str]:
    """Labels that differ only in letter case or outer spaces take their commonest spelling."""
    alike = defaultdict(list)
    for name, _ in Counter(name for example in examples for name in _labels(example)).most_common():
        alike[name.strip().casefold()].append(name)
    if merged := [" = ".join(names) for names in alike.values() if len(names) > 1]:
        notes.append(f"These spellings were taken for one label: {'; '.join(merged)}.")
    return {name: names[0].strip() for names in alike.values() for name in names}


def _natural_order(name: str) -> list[str]:
    """Puts 2 before 10, so that a numbered label's position is its number."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
