"""Work out from a file's labels which head `train` has to give an encoder."""

from collections.abc import Sequence
from dataclasses import replace

from edgebert_converters.data import Example, label_number
from edgebert_converters.data.problems import labels_of, tell_problem, with_labels_for
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.fitting.rows import natural_order, spellings
from edgebert_runtime.format.head import Head, Problem
from edgebert_runtime.text.tags import split_tag


def head_for(
    examples: Sequence[Example], problem: Problem | None, notes: list[str]
) -> tuple[Head, list[Example]]:
    """The head, and the examples with their labels spelled as it spells them."""
    if any(example.tags is not None for example in examples):
        if problem is not None:
            raise InputError(f"The data has a tag for each word, so leave out {option('problem')}.")
        return _tagging_head(examples), list(examples)

    if problem is None:
        problem = tell_problem(examples)
        if problem == "regression":
            notes.append(f"The labels were read as amounts; {option('problem')} can overrule that.")
    examples = with_labels_for(problem, examples)
    if problem == "regression":
        if len(set(map(label_number, examples))) < 2:
            raise InputError(f"Every label has the same value. Check {option('label_column')}.")
        return Head("classification", ("value",), problem), list(examples)

    spelling = spellings((name for example in examples for name in labels_of(example)), notes)
    names = tuple(sorted(set(spelling.values()), key=natural_order))
    if len(names) < (2 if problem == "single_label" else 1):
        raise InputError(f"Every row has the same label. Check {option('label_column')}.")
    if problem == "single_label" and 2 * len(names) > len(examples):
        raise InputError(
            f"There are {len(names)} different labels for {len(examples)} texts, too many to "
            f"learn. Check {option('label_column')}, or give {option('problem', 'regression')} if "
            "they are amounts."
        )
    respelled = [
        replace(example, label=tuple(spelling[name] for name in labels_of(example)))
        for example in examples
    ]
    return Head("classification", names, problem), respelled


def _tagging_head(examples: Sequence[Example]) -> Head:
    """IOB2, whatever scheme the file uses; bare types, as in parts of speech, stay bare."""
    if untagged := next((example for example in examples if example.tags is None), None):
        raise InputError(f"Line {untagged.line} has no tags. Add them, or remove the line.")
    tags = {tag for example in examples for tag in example.tags or ()}
    if all(tag.isdigit() for tag in tags):
        raise InputError(
            "The tags are numbers, which do not say where entities are. Give their names in order "
            f"with {option('label_names')}, such as O,B-PER,I-PER."
        )
    kinds = sorted({split_tag(tag)[1] for tag in tags} - {""})
    if not kinds:
        raise InputError(f"Every word is tagged O. Check {option('label_column')}.")
    if tags.issuperset(kinds):
        return Head("tagging", ("O", *kinds))
    return Head("tagging", ("O", *(f"{prefix}-{kind}" for kind in kinds for prefix in "BI")))
