"""`edgebert.distill` and `edgebert.train`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from edgebert._data import Data, PathName, data_files, examples_in, labelled_examples
from edgebert_converters.checkpoint.files import checkpoint_files
from edgebert_converters.data import ReadOptions
from edgebert_converters.options import (
    MIN_AGREEMENT,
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
    PROBLEMS,
    Job,
    Schedule,
    Shape,
)
from edgebert_runtime.atomic import check_not_input, check_output
from edgebert_runtime.errors import InputError, MissingExtraError

if TYPE_CHECKING:
    from edgebert_converters.training.report import DistillationReport, TrainingReport
    from edgebert_converters.training.run import Run

Group = TypeVar("Group", Shape, Schedule)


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
    layers: int | None = None,
    heads: int | None = None,
    feed_forward_size: int | None = None,
    vocab_size: int | None = None,
    max_length: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    held_out: int | None = None,
    seed: int = 0,
    device: str = "auto",
    threads: int | None = None,
    save_checkpoint: PathName | None = None,
    precision: str = "int8",
    targets: Sequence[str] = (),
    min_int8_agreement: float = MIN_AGREEMENT,
    max_logit_error: float | None = None,
    text_column: str | int | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    records: str | None = None,
    label_names: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> "DistillationReport":
    """Teach a small student what `teacher` answers, and write `output` if it agrees well enough.

    The options are those of `edgebert distill`. `data` is a file's path, or texts, pairs, or
    dicts like the lines of a JSON Lines file. `progress` is called with each line of progress.
    """
    options = dict(locals())
    check_share("min_agreement", min_agreement)
    check_counts(augment=augment, least=0)
    run = _start("Distilling", options)
    from edgebert_converters.training import distillation

    examples = usable(examples_in(data, ReadOptions.from_keywords(options), labelled=False))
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
    layers: int | None = None,
    heads: int | None = None,
    feed_forward_size: int | None = None,
    vocab_size: int | None = None,
    max_length: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    held_out: int | None = None,
    seed: int = 0,
    device: str = "auto",
    threads: int | None = None,
    save_checkpoint: PathName | None = None,
    precision: str = "int8",
    targets: Sequence[str] = (),
    min_int8_agreement: float = MIN_AGREEMENT,
    max_logit_error: float | None = None,
    text_column: str | int | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    records: str | None = None,
    label_names: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> "TrainingReport":
    """Fine-tune an encoder on labelled data, and write `output` if it passes verification.

    The options are those of `edgebert train`. `data` is a file's path, or dicts such as
    `{"text": ..., "label": ...}`, `{"tokens": [...], "tags": [...]}` or
    `{"question": ..., "context": ..., "answer": ...}`.
    """
    options = dict(locals())
    if problem is not None and problem not in PROBLEMS:
        raise InputError(f"--problem must be one of {', '.join(PROBLEMS)}, not {problem!r}.")
    if task not in (None, "answering"):
        raise InputError("The only --task to name is answering. The labels tell the others.")
    run = _start("Training", options)
    from edgebert_converters.training.fine_tuning import fine_tune

    examples = usable(
        labelled_examples(data, ReadOptions.from_keywords(options), task == "answering")
    )
    if problem and any(example.answers is not None for example in examples):
        raise InputError("The data holds questions and their answers, so leave out --problem.")
    return fine_tune(
        run, os.fspath(source), examples, revision=revision, problem=problem, unit=unit
    )


def _start(feature: str, options: Mapping[str, Any]) -> "Run":
    """The user's own mistakes come to light here, before anything is downloaded."""
    check_share("min_int8_agreement", options["min_int8_agreement"])
    folder = options["save_checkpoint"]
    job = Job(
        output=Path(options["output"]),
        shape=_pick(Shape, options),
        schedule=_pick(Schedule, options),
        file=FileOptions(
            precision=options["precision"],
            min_agreement=options["min_int8_agreement"],
            max_logit_error=options["max_logit_error"],
            targets=options["targets"],
        ),
        save_checkpoint=None if folder is None else Path(folder),
        device=options["device"],
        threads=options["threads"],
    )
    budget = Budget(job.schedule.seconds)
    models = [options[role] for role in ("teacher", "student", "source") if options.get(role)]
    inputs = [*data_files(options["data"]), *models, *chain(*map(checkpoint_files, models))]
    check_output(job.output, *inputs)
    try:
        from edgebert_converters.training.run import Run

        run = Run(job, budget, options["progress"] or silent)
    except ImportError as error:
        raise MissingExtraError.needed_by(feature, "train", error) from error
    check_not_input(run.workspace.checkpoint, *inputs)
    return run


def _pick(group: type[Group], options: Mapping[str, Any]) -> Group:
    return group(**{field.name: options[field.name] for field in fields(group)})
