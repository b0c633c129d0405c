"""Write results beside the input's own columns, as CSV or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from edgebert_converters.data import Example
from edgebert_runtime.atomic import check_writable, replacing
from edgebert_runtime.errors import InputError

_JSON_LINES = (".jsonl", ".ndjson")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")

Record = dict[str, Any]


def check_result_path(output: str, source: str | None) -> None:
    path = Path(output)
    if path.suffix.lower() not in (".csv", *_JSON_LINES):
        raise InputError("--output must end in .csv or .jsonl.")
    if source and path.exists() and Path(source).exists() and path.samefile(source):
        raise InputError("--output is the input file. Choose another name.")
    check_writable(path)


def write_results(output: str, results: Iterable[tuple[Example, Record]]) -> int:
    """Returns how many rows were written."""
    path = Path(output)
    as_json = path.suffix.lower() in _JSON_LINES
    encoding = "utf-8" if as_json else "utf-8-sig"  # Excel needs the mark to read UTF-8
    with (
        replacing(path) as draft,
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        return (_write_json_lines if as_json else _write_csv)(stream, _records(results))


def _records(results: Iterable[tuple[Example, Record]]) -> Iterator[tuple[int, Record]]:
    for example, result in results:
        record = dict(example.columns) or {"text": example.text}
        if not example.columns and example.pair is not None:
            record["pair"] = example.pair
        taken = {name.casefold() for name in record}
        for name, value in result.items():
            while name in taken:  # an input's `label` column stays as it is
                name = f"predicted_{name}"
            record[name] = value
        yield example.line, record


def _write_json_lines(stream: IO[str], records: Iterable[tuple[int, Record]]) -> int:
    count = 0
    for _, record in records:
        stream.write(json.dumps(record, default=str) + "\n")
        count += 1
    return count


def _write_csv(stream: IO[str], records: Iterable[tuple[int, Record]]) -> int:
    writer = csv.writer(stream)
    header: dict[str, None] = {}
    count = 0
    for line, record in records:
        if not header:
            header = dict.fromkeys(record)
            writer.writerow(map(_cell, header))
        if not record.keys() <= header.keys():
            raise InputError(
                f"Line {line} has a column that the first row lacks, and a CSV has one header. "
                "Write a .jsonl file instead."
            )
        writer.writerow(_cell(record.get(name)) for name in header)
        count += 1
    return count


def _cell(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"  # so that a spreadsheet does not run it
    return value
