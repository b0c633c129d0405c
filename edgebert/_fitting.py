"""`edgebert.fit`. On rows it needs the runtime alone, so a frozen app can call it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from edgebert_runtime.atomic import check_output
from edgebert_runtime.errors import InputError, option
from edgebert_runtime.fitting.fit import fit_rows
from edgebert_runtime.fitting.report import FitReport
from edgebert_runtime.fitting.rows import Rows
from edgebert_runtime.format.modelfile import ModelSource
from edgebert_runtime.read_options import ReadOptions
from edgebert_runtime.tasks.embedding.embedder import Embedder


def fit(
    model: ModelSource,
    output: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | Rows,
    problem: str | None = None,
    out_of_scope: str | None = None,
    device: str | Sequence[str] = "cpu",
    engine: str = "auto",
    threads: int | None = None,
    text_column: str | int | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    records: str | None = None,
    label_names: Sequence[str] | None = None,
    progress: Callable[[str], object] | None = None,
) -> FitReport:
    """Put a head on a frozen embedder, and write `output`, which opens as a `Classifier`.

    `model` is an embedder's file, or one that `fit` wrote, whose head is then replaced. `data` is
    a file's path, or rows: `{"text": ..., "label": ...}` or `(text, label)`, where a label may be
    a list of several. `out_of_scope` is the label of rows that belong to none of the others.
    """
    reading = ReadOptions(
        text_column=text_column,
        pair_column=pair_column,
        label_column=label_column,
        input_format=input_format,
        encoding=encoding,
        sheet=sheet,
        records=records,
        label_names=label_names,
    )
    paths = data if isinstance(data, tuple) and data else [data]  # no row is a path
    if all(isinstance(path, str | os.PathLike) for path in paths) or reading != ReadOptions():
        rows = _read(data, Path(output), reading)
    else:
        rows = cast(Rows, data)
    return fit_rows(
        model,
        Path(output),
        rows,
        problem=problem,
        out_of_scope=out_of_scope,
        open_embedder=partial(Embedder, device=device, engine=engine, threads=threads),
        progress=progress or (lambda line: None),
    )


def _read(data: Any, output: Path, reading: ReadOptions) -> Rows:
    try:
        from edgebert._data import data_files, examples_in
    except ImportError as error:
        raise InputError(
            'A frozen app has no reader of data files. Give rows of {"text": ..., "label": ...}.'
        ) from error

    check_output(output, *data_files(data))
    examples = list(examples_in(data, reading, labelled=True))
    if any(example.tags is not None for example in examples):
        raise InputError("fit labels whole texts, and these are tags. Use `edgebert train`.")
    if any(example.pair is not None for example in examples):
        raise InputError(
            f"fit reads single texts, and these are pairs. Give {option('pair_column', 'none')}, "
            "or use `edgebert train`."
        )
    return [(example.text, () if example.label is None else example.label) for example in examples]
