"""`train`: give an encoder a head, and teach it a labelled file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from edgebert_converters.data import Example
from edgebert_converters.options import with_unit
from edgebert_converters.training.examples import split
from edgebert_converters.training.new_head import head_for
from edgebert_converters.training.questions import (
    ANSWERING,
    question_rows,
    with_findable_answers,
)
from edgebert_converters.training.report import TrainingReport
from edgebert_converters.training.rows import RowEncoder
from edgebert_converters.training.run import Run
from edgebert_converters.training.student import load_encoder, make_student
from edgebert_runtime.format.spec import Problem


def fine_tune(
    run: Run,
    source: str,
    examples: Sequence[Example],
    *,
    revision: str | None,
    problem: Problem | None,
    unit: str | None,
) -> TrainingReport:
    schedule = run.job.schedule
    if any(example.answers is not None for example in examples):
        head, examples = ANSWERING, with_findable_answers(examples, run.notes)
    else:
        head, examples = head_for(examples, problem, run.notes)
    head = with_unit(head, unit)
    data = split(examples, schedule.held_out, schedule.seed, head.problem == "single_label")
    with run.budget.paused():
        encoder = load_encoder(source, revision)
    student = make_student(encoder, head, run.job.shape, data.training, run.notes)
    student = replace(student, origin={**student.origin, "made_by": "train"})

    spec, tokenizer = student.network.spec, student.tokenizer
    if head == ANSWERING:
        made = (list(question_rows(e, tokenizer, spec.max_length)) for e in data.training)
    else:
        row_encoder = RowEncoder(spec, tokenizer)
        made = (row_encoder.rows(example) for example in data.training)
    rows = list(chain.from_iterable(made))
    trained = run.learn(student, rows, data, run.state_file(student, data))
    with run.drafted(trained, data) as (_, report):
        return report
