"""The parts of a result, as `run` prints them and an export stores them."""

from collections.abc import Mapping
from typing import Any

from edgebert_converters.data import Example
from edgebert_runtime.format.spec import Array


def rounded(values: Array) -> Any:
    return values.astype(float).round(5).tolist()


def title(example: Example) -> str:
    """A document is too long to print."""
    return example.file.name or "-" if example.file else example.text


def both_texts(example: Example) -> list[str]:
    return [title(example)] if example.pair is None else [example.text, example.pair]


def score(found: Mapping[str, Any]) -> str:
    return f"{found['score']:.4f}"


def place(found: Mapping[str, Any]) -> str:
    return f"{found['start']}-{found['end']}"
