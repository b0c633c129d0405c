"""`edgebert.distill` and `edgebert.train`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from edgebert._data import Data, PathName, data_files, examples_in, labelled_examples
from edgebert_converters.checkpoint.files import checkpoint_files
from edgebert_converters.data import ReadOptions
from edgebert_converters.options import (
    PROBLEMS,
    FileOptions,
    Progress,
    check_counts,
    check_share,
    silent,
)
from edgebert_converters.training.budget import Budget
from edgebert_converters.training.examples import usable
from edgebert_converters.training.options import (
    MIN_TEACHER_AGREEMENT,
    Job,
    Schedule,
    Shape,
)
from edgebert_runtime.atomic import check_not_input, check_output
from edgebert_runtime.errors import InputError, MissingExtraError, option

if TYPE_CHECKING:
    from edgebert_converters.training.report import DistillationReport, TrainingReport
    from edgebert_converters.training.run import Run


class TrainingOptions(TypedDict, total=False):
    """The keywords that `distill` and `train` share. Each is the flag of the same name."""

    layers: int | None
    heads: int | None
    feed_forward_size: int | None
    vocab_size: int | None
    max_length: int | None
    minutes: float | None
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    held_out: int | None
    seed: int
    device: str
    threads: int | None
    save_checkpoint: PathName | None
    precision: str
    targets: Sequence[str]
    min_int8_agreement: float | None
    max_logit_error: float | None
    text_column: str | int | None
    pair_column: str | int | None
    label_column: str | int | None
    input_format: str | None
    encoding: str | None
    sheet: str | None
    records: str | None
    label_names: Sequence[str] | None
    progress: Progress | None


def distill(
    teacher: PathName,
    output: PathName,
    *,
    data: Data,
    student: PathName | None = None,
    min_agreement: float = MIN_TEACHER_AGREEMENT,
    augment: int | None = None,
    ignore_labels: bool = False,
    revision: str | None = None,
    **options: Unpack[TrainingOptions],
) -> "DistillationReport":
    """Teach a small student what `teacher` answers, and write `output` if it agrees well enough.

    The options are those of `edgebert distill`. `data` is a file's path, or texts, pairs, or
    dicts like the lines of a JSON Lines file. `progress` is called with each line of progress.
    """
    check_share("min_agreement", min_agreement)
    check_counts(augment=augment, least=0)
    run = _start("Distilling", [teacher, student], output, data, options)
    from edgebert_converters.training import distillation

    examples = usable(examples_in(data, _reading(options), labelled=False))
    if ignore_labels:
        examples = [replace(example, label=None, tags=None) for example in examples]
    return distillation.distill(
        run,
        os.fspath(teacher),
        examples,
        revision=revision,
        student_name=None if student is None else os.fspath(student),
        augment=augment,
        min_agreement=min_agreement,
    )


def train(
    source: PathName,
    output: PathName,
    *,
    data: Data,
    problem: str | None = None,
    task: str | None = None,
    unit: str | None = None,
    revision: str | None = None,
    **options: Unpack[TrainingOptions],
) -> "TrainingReport":
    """Fine-tune an encoder on labelled data, and write `output` if it passes verification.

    The options are those of `edgebert train`. `data` is a file's path, or dicts such as
    `{"text": ..., "label": ...}`, `{"tokens": [...], "tags": [...]}` or
    `{"question": ..., "context": ..., "answer": ...}`.
    """
    if problem is not None and problem not in PROBLEMS:
        raise InputError(
            f"{option('problem')} must be one of {', '.join(PROBLEMS)}, not {problem!r}."
        )
    if task not in (None, "answering"):
        raise InputError(
            f"Only {option('task', 'answering')} is named. The labels tell other tasks."
        )
    run = _start("Training", [source], output, data, options)
    from edgebert_converters.training.fine_tuning import fine_tune

    examples = usable(labelled_examples(data, _reading(options), task == "answering"))
    if problem and any(example.answers is not None for example in examples):
        raise InputError(f"The data holds questions and answers, so leave out {option('problem')}.")
    return fine_tune(
        run, os.fspath(source), examples, revision=revision, problem=problem, unit=unit
    )


def _start(
    feature: str,
    sources: list[PathName | None],
    output: PathName,
    data: Data,
    options: TrainingOptions,
) -> "Run":
    """The user's own mistakes come to light here, before anything is downloaded."""
    if unknown := options.keys() - TrainingOptions.__optional_keys__:
        raise TypeError(f"{feature} got an unexpected keyword argument {min(unknown)!r}")
    job = _job(output, options)
    budget = Budget(job.schedule.seconds)
    models = [source for source in sources if source]
    inputs = [*data_files(data), *models, *chain(*map(checkpoint_files, models))]
    check_output(job.output, *inputs)
    try:
        from edgebert_converters.training.run import Run

        run = Run(job, budget, options.get("progress") or silent)
    except ImportError as error:
        raise MissingExtraError.needed_by(feature, "train", error) from error
    check_not_input(run.workspace.checkpoint, *inputs)
    return run


def _job(output: PathName, options: TrainingOptions) -> Job:
    min_agreement = options.get("min_int8_agreement")
    if min_agreement is not None:
        check_share("min_int8_agreement", min_agreement)
    folder = options.get("save_checkpoint")
    return Job(
        output=Path(output),
        shape=Shape(
            layers=options.get("layers"),
            heads=options.get("heads"),
            feed_forward_size=options.get("feed_forward_size"),
            vocab_size=options.get("vocab_size"),
            max_length=options.get("max_length"),
        ),
        schedule=Schedule(
            minutes=options.get("minutes"),
            epochs=options.get("epochs"),
            batch_size=options.get("batch_size"),
            learning_rate=options.get("learning_rate"),
            held_out=options.get("held_out"),
            seed=options.get("seed", 0),
        ),
        file=FileOptions(
            precision=options.get("precision", "int8"),
            min_agreement=min_agreement,
            max_logit_error=options.get("max_logit_error"),
            targets=options.get("targets", ()),
        ),
        save_checkpoint=None if folder is None else Path(folder),
        device=options.get("device", "auto"),
        threads=options.get("threads"),
    )


def _reading(options: TrainingOptions) -> ReadOptions:
    return ReadOptions(
        text_column=options.get("text_column"),
        pair_column=options.get("pair_column"),
        label_column=options.get("label_column"),
        input_format=options.get("input_format"),
        encoding=options.get("encoding"),
        sheet=options.get("sheet"),
        records=options.get("records"),
        label_names=options.get("label_names"),
    )
