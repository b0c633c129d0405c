"""Write results beside the input's own columns, as CSV or JSON Lines."""

import csv
import json
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from edgebert_converters.data import Example
from edgebert_converters.data.tables import MAX_COLUMNS
from edgebert_runtime.atomic import check_output, replacing
from edgebert_runtime.errors import InputError

_JSON_LINES = (".jsonl", ".ndjson")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")

Record = dict[str, Any]
Rows = Iterable[tuple[Record, Record]]  # an input's own columns, and its result


def is_result_path(output: str) -> bool:
    return Path(output).suffix.lower() in (".csv", *_JSON_LINES)


def check_result_path(output: str, *inputs: object, flag: str = "--output") -> None:
    if not is_result_path(output):
        raise InputError(f"{flag} must end in .csv or .jsonl.")
    check_output(Path(output), *inputs)


def write_results(output: str, results: Iterable[tuple[Example, Record]]) -> int:
    """Returns how many rows were written."""
    return write_rows(output, ((_columns(example), result) for example, result in results))


def write_rows(output: str, rows: Rows, original: str | None = None) -> int:
    path = Path(output)
    as_json = path.suffix.lower() in _JSON_LINES
    encoding = "utf-8" if as_json else "utf-8-sig"  # Excel needs the mark to read UTF-8
    with (
        writing_like(path, original) as draft,
        draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        return (_write_json_lines if as_json else _write_csv)(stream, rows)


@contextmanager
def writing_like(path: Path, original: str | None) -> Iterator[Path]:
    """As `replacing`. If `original` is a file, the copy gets its permissions."""
    mode = None
    if original and original != "-" and Path(original).is_file():
        mode = Path(original).stat().st_mode & 0o777
    with replacing(path) as draft:
        if mode is not None:
            draft.chmod(mode | 0o600)  # so that it is never more open than the original
        yield draft
    if mode is not None:
        path.chmod(mode)


def _columns(example: Example) -> Record:
    pair = {} if example.pair is None else {"pair": example.pair}
    return dict(example.columns) or {"text": example.text, **pair}


def _result_names(names: Iterable[str], columns: Collection[str]) -> list[str]:
    """An input's `label` column stays as it is, beside `predicted_label`."""
    taken, distinct = {column.casefold() for column in columns}, []
    for name in names:
        while name in taken:
            name = f"predicted_{name}"
        distinct.append(name)
    return distinct


def _write_json_lines(stream: IO[str], rows: Rows) -> int:
    count = 0
    for columns, result in rows:
        named = dict(zip(_result_names(result, columns), result.values(), strict=True))
        stream.write(json.dumps(columns | named, default=str) + "\n")
        count += 1
    return count


def _write_csv(stream: IO[str], rows: Rows) -> int:
    """Any row may bring a new column, so the rows wait on disk until the header is known."""
    own: Record = {}
    added: Record = {}
    count = 0
    with tempfile.TemporaryFile("w+", encoding="ascii", dir=Path(stream.name).parent) as waiting:
        for columns, result in rows:
            own |= columns
            added |= result
            if len(own) > MAX_COLUMNS:
                raise InputError(f"The rows have over {MAX_COLUMNS:,} columns. Write a .jsonl.")
            waiting.write(json.dumps([columns, result], default=str) + "\n")
            count += 1
        waiting.seek(0)
        writer = csv.writer(stream)
        if count:
            writer.writerow(map(_cell, [*own, *_result_names(added, own)]))
        for columns, result in map(json.loads, waiting):
            writer.writerow(map(_cell, [*map(columns.get, own), *map(result.get, added)]))
    return count


def _cell(value: object) -> object:
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"  # so that a spreadsheet does not run it
    return value
