"""Read results back from JSON, checking every field against the records' annotations."""

import json
from typing import Any

import cattrs

from edgebert.benchmark.results import FORMAT, FORMAT_VERSION, Results
from edgebert_runtime.errors import InputError

_MOST_BYTES = 32 << 20
_SMALLEST, _LARGEST = 1e-15, 1e15  # so that any ratio of two figures is finite
_ADVICE = "Give a file that `edgebert bench MODEL --json` wrote."
_KINDS = {str: "a string", bool: "true or false", int: "a whole number", float: "a number"}


def read_results(path: str) -> Results:
    content = _read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{path!r} does not hold benchmark results. {_ADVICE}")
    version = content.get("format_version")
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{path!r} has results in format {version}, and this edgebert reads up to format "
            f"{FORMAT_VERSION}. Upgrade edgebert."
        )
    if version != FORMAT_VERSION:
        raise InputError(f"{path!r} is damaged: format_version is not valid. {_ADVICE}")
    try:
        results = _results_from(content)
    except cattrs.BaseValidationError as error:
        first, *_ = cattrs.transform_error(error, format_exception=_fault)
        fault, _, place = first.partition(" @ $.")
        raise InputError(f"{path!r} is damaged: {place} {fault}. {_ADVICE}") from None
    if not any(entry.cases for entry in results.models):
        raise InputError(f"{path!r} holds no timings, since its run failed. Measure again.")
    return results


def _read_json(path: str) -> object:
    try:
        with open(path, "rb") as stream:
            content = stream.read(_MOST_BYTES)
    except OSError as error:
        raise InputError(f"{path!r} cannot be read: {error.strerror}. Check the path.") from None
    if not content.strip():
        raise InputError(f"{path!r} is empty. {_ADVICE} Do not send this run's output to it.")
    try:
        return json.loads(content)  # given bytes, it also reads the UTF-16 of PowerShell's `>`
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path!r} is not valid JSON at {place}. {_ADVICE}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path!r} is not JSON in UTF-8 or UTF-16. {_ADVICE}") from None


def _results_from(content: dict[str, Any]) -> Results:
    """Fields that the records lack are passed over: a later release may have added them."""
    converter = cattrs.Converter()
    for kind in _KINDS:
        converter.register_structure_hook(kind, _plain_value)
    return converter.structure(content, Results)


def _plain_value(value: Any, kind: type) -> Any:
    """By itself, cattrs would make a string of a number, and 2 of 2.5."""
    if kind is int and type(value) is float and value.is_integer():
        value = int(value)  # JSON does not tell 2.0 from 2
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise ValueError(f"is not {_KINDS[kind]}")
    if kind in (int, float) and not (value == 0 or _SMALLEST < value < _LARGEST):
        raise ValueError("is out of range")
    return value


def _fault(error: BaseException, kind: type | None) -> str:
    if isinstance(error, ValueError):
        return str(error)
    return "is missing" if isinstance(error, KeyError) else "is not valid"
