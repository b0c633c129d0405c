"""Rows of a Parquet file."""

import json
from collections.abc import Iterator
from typing import Any

from edgebert_runtime.errors import InputError, MissingExtraError, any_option
from edgebert_runtime.read_options import ReadOptions

from .columns import listed


def parquet_rows(stream: Any, options: ReadOptions) -> Iterator[dict[str, Any]]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise MissingExtraError.needed_by("Reading Parquet", "parquet", error) from error
    try:
        table = pyarrow.parquet.ParquetFile(stream)
        named = {} if options.label_names else _class_names(table.schema_arrow.metadata or {})
        for key, names in named.items():
            choice = f"The file names the ids of {key!r}: {listed(names)}."
            options.note(choice, any_option("label_names"))
        for batch in table.iter_batches(1024, use_threads=False):
            for row in batch.to_pylist():
                yield row | {key: _name(row[key], named[key]) for key in named if key in row}
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"This is not a Parquet file, or it is damaged ({type(error).__name__}). Save it again."
        ) from None


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """The names that Hugging Face's datasets library keeps for each column of label ids."""
    found = {}
    match json.loads(metadata.get(b"huggingface", b"{}")):
        case {"info": {"features": dict(features)}}:
            for key, feature in features.items():
                match feature:
                    case (
                        {"names": list(names)}
                        | {"feature": {"names": list(names)}}
                        | [{"names": list(names)}]
                    ):
                        found[key] = list(map(str, names))
    return found


def _name(cell: object, names: list[str]) -> object:
    if isinstance(cell, list):
        return [_name(item, names) for item in cell]
    if not isinstance(cell, int) or cell >= len(names):
        return cell
    return names[cell] if cell >= 0 else None  # -1 marks a label that is withheld
