"""`edgebert.convert`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgebert._data import Data, data_files, examples_in, is_paths
from edgebert_converters.checkpoint.files import checkpoint_files
from edgebert_converters.data import ReadOptions
from edgebert_converters.data.reader import paths_in
from edgebert_converters.options import (
    PROBLEMS,
    FileOptions,
    Progress,
    check_counts,
    silent,
    with_unit,
)
from edgebert_converters.scoring.plain_text import plain_text
from edgebert_converters.tasks import TASKS, task_for
from edgebert_runtime.atomic import check_output
from edgebert_runtime.errors import InputError, MissingExtraError, option
from edgebert_runtime.format.modelfile import ModelFile, is_model_file
from edgebert_runtime.tasks.model import as_batch
from edgebert_runtime.tasks.tagging.windows import check_unit

if TYPE_CHECKING:
    from edgebert_converters.verify.report import Report


def convert(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    data: Data | None = None,
    precision: str = "int8",
    targets: Sequence[str] = (),
    revision: str | None = None,
    base: str | os.PathLike[str] | None = None,
    tokenizer: str | os.PathLike[str] | None = None,
    task: str | None = None,
    labels: Sequence[str] | None = None,
    problem: str | None = None,
    max_length: int | None = None,
    dimensions: int | None = None,
    unit: str | None = None,
    vocab_size: int | None = None,
    min_agreement: float | None = None,
    max_logit_error: float | None = None,
    text_column: str | int | None = None,
    pair_column: str | int | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    records: str | None = None,
    progress: Progress | None = None,
) -> "Report":
    """Convert a Hub name, a folder or a model file, and write `output` if it passes verification.

    The options are those of `edgebert convert`. `data` is a file's path, or texts or pairs.
    `progress` is called with a line of text at each step.
    """
    reading = ReadOptions(
        text_column=text_column,
        pair_column=pair_column,
        input_format=input_format,
        encoding=encoding,
        sheet=sheet,
        records=records,
    )
    options = FileOptions(
        precision=precision,
        min_agreement=min_agreement,
        max_logit_error=max_logit_error,
        targets=targets,
    )
    if task not in (None, *TASKS):
        raise InputError(f"task must be one of {', '.join(TASKS)}, not {task!r}.")
    if problem not in (None, *PROBLEMS):
        raise InputError(
            f"{option('problem')} must be one of {', '.join(PROBLEMS)}, not {problem!r}."
        )
    parts = {"base": _source_name(base, "base"), "tokenizer": _source_name(tokenizer, "tokenizer")}
    check_counts(vocab_size=vocab_size, dimensions=dimensions)
    if unit is not None:
        check_unit(unit)
    if vocab_size is not None and data is None:
        raise InputError(
            f"{option('vocab_size')} keeps the tokens that your texts use, so give "
            f"{option('data')} too."
        )
    try:
        from edgebert_converters.checkpoint.load import load_checkpoint
        from edgebert_converters.conversion import write_verified
        from edgebert_converters.verify.samples import MOST_DRAWN, Text, draw
        from edgebert_converters.verify.trimming import trimmed
    except ImportError as error:
        raise MissingExtraError.needed_by("Converting", "convert", error) from error

    # The user's own mistakes come to light before anything is downloaded.
    read = [file for name in (source, *parts.values()) if name for file in checkpoint_files(name)]
    check_output(Path(output), *data_files(data), *read)
    texts = None
    if data is not None:
        examples = examples_in(data, reading, labelled=False)
        given = (Text(plain_text(e)[0] if e.words else e.text, e.pair) for e in examples)
        texts = draw(given, MOST_DRAWN) if vocab_size is None else list(given)
    checkpoint = load_checkpoint(
        os.fspath(source),
        revision=revision,
        task=task,
        labels=None if labels is None else [str(name) for name in as_batch(labels, "labels")],
        problem=problem,
        max_length=max_length,
        dimensions=dimensions,
        **parts,
    )
    head = with_unit(checkpoint.network.spec.head, unit)
    checkpoint = replace(checkpoint, network=checkpoint.network.with_head(head))
    own_texts = task_for(head).own_texts
    if own_texts and is_paths(data) and all(map(os.path.isfile, paths_in(data))):
        texts = own_texts(data, reading) or texts
    if vocab_size is not None:
        least = options.limits.min_agreement
        checkpoint = trimmed(checkpoint, vocab_size, texts or [], least, progress or silent)
    if is_model_file(os.fspath(source)):  # adding one target must not lose the others
        manifest = ModelFile.read(source).manifest
        options = replace(options, targets=[*targets, *manifest.get("targets", ())])
        if checkpoint.network.packed:
            options = _with_own_precision(options, manifest["precision"])
    return write_verified(checkpoint, Path(output), texts, options, progress or silent)


def _source_name(source: object, keyword: str) -> str | None:
    if source is None:
        return None
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(f"--{keyword} must be a Hub name or a folder.")
    return os.fspath(source)


def _with_own_precision(options: FileOptions, own: str) -> FileOptions:
    """Bits that are gone cannot come back, and a second loss could not be measured."""
    if options.precision not in (own, "int8"):
        raise InputError(
            f"The file is in {own}, and keeps its weights. "
            f"For {options.precision}, convert its source."
        )
    return replace(options, precision=own)
