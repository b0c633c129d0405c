"""Whether a file gives each text one label, several, or an amount."""

from collections.abc import Sequence
from dataclasses import replace

from edgebert_runtime.errors import InputError, option
from edgebert_runtime.format.head import Problem
from edgebert_runtime.text.label_cells import as_tuple, label_lists, problem_of

from .example import Example


def with_labels_for(problem: str, examples: Sequence[Example]) -> list[Example]:
    """Each with a tuple of labels for "multi_label", and else with just one."""
    if problem == "multi_label":
        lists = label_lists([example.label for example in examples])
        return [replace(each, label=labels) for each, labels in zip(examples, lists, strict=True)]
    return [replace(example, label=_only_label(example)) for example in examples]


def tell_problem(examples: Sequence[Example]) -> Problem:
    return problem_of([example.label for example in examples])


def labels_of(example: Example) -> tuple[str, ...]:
    return as_tuple(example.label)


def _only_label(example: Example) -> str:
    labels = labels_of(example)
    if len(labels) != 1:
        raise InputError(
            f"Line {example.line} has {len(labels) or 'no'} labels. Give it one, remove the row, "
            f"or give {option('problem', 'multi_label')} if a text may have any number."
        )
    return labels[0]
