"""`edgebert.fit`. On rows it needs the runtime alone, so a frozen app can call it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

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
    if isinstance(data, str | os.PathLike) or reading != ReadOptions():
        data, problem = _read(data, Path(output), problem, reading)
    return fit_rows(
        model,
        Path(output),
        data,
        problem=problem,
        out_of_scope=out_of_scope,
        open_embedder=partial(Embedder, device=device, engine=engine, threads=threads),
        progress=progress or (lambda line: None),
    )


def _read(
    data: Any, output: Path, problem: str | None, reading: ReadOptions
) -> tuple[Rows, str | None]:
    try:
        from edgebert._data import data_files, examples_in
        from edgebert_converters.data.problems import tell_problem, with_labels_for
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
    blank: list[tuple[str, Any]] = [("", ()) for example in examples if not example.text.strip()]
    examples = [example for example in examples if example.text.strip()]
    if (problem := problem or tell_problem(examples)) == "regression":
        raise InputError(
            "The labels look like amounts, which `edgebert train` learns. If they are names, give "
            f"{option('problem', 'single_label')}."
        )
    # Blank rows need no label. They go along to be counted in the report.
    return [(e.text, e.label) for e in with_labels_for(problem, examples)] + blank, problem
