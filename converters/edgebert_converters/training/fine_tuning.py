"""`train`: give an encoder a head, and teach it a labelled file."""

from collections.abc import Sequence
from dataclasses import replace

from edgebert_converters.data import Example
from edgebert_converters.options import with_unit
from edgebert_converters.tasks import answering
from edgebert_converters.training import few_examples, new_types
from edgebert_converters.training.examples import split
from edgebert_converters.training.new_head import head_for
from edgebert_converters.training.report import TrainingReport
from edgebert_converters.training.rows import training_rows
from edgebert_converters.training.run import Run
from edgebert_converters.training.student import load_encoder, make_student
from edgebert_runtime.format.head import Problem

_FEWEST_TO_STOP_BY = 30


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
        examples = answering.with_findable_answers(examples, run.notes)
        head = answering.HEAD.with_usage(abstains=not all(e.answers for e in examples))
    else:
        head, examples = head_for(examples, problem, run.notes)
    data = split(examples, schedule.held_out, schedule.seed, head.problem == "single_label")
    with_unit(head, unit)  # a wrong one is refused before any download
    with run.budget.paused():
        tagger = new_types.load_tagger(source, revision) if head.task == "tagging" else None
        encoder = tagger or load_encoder(source, revision)
    run.notes += encoder.ignored
    extended = tagger and new_types.extended_head(tagger.network.spec.head, head, run.notes)
    shape = run.job.shape
    student = make_student(
        encoder, with_unit(extended or head, unit), shape, data.training, run.notes
    )
    student = replace(student, origin={**student.origin, "made_by": "train"})
    names, pace, fewest = [], 1.0, _FEWEST_TO_STOP_BY
    if few := few_examples.are_few(data.training, head, encoder):
        student = few_examples.pooled_as(encoder, student, run)
        names = few_examples.names_as_examples(head)
        pace, fewest = few_examples.PACE, few_examples.FEWEST_TO_STOP_BY
    state_file = run.state_file(student, data)
    if extended:
        student = new_types.with_known_head(student, encoder)
        data = new_types.with_known_entities(run, source, encoder, head, data, state_file.exists())

    # With --epochs, the user has said how long to train.
    stops_early = schedule.epochs is None and len(data.held_out) >= fewest
    held_out = training_rows(student, [(e, None) for e in data.held_out]) if stops_early else []
    rows = training_rows(student, [(e, None) for e in (*names, *data.training)])
    trained = run.learn(student, rows, data, state_file, held_out=held_out, pace=pace)
    with run.drafted(trained, data, few=few) as (_, report):
        if extended:
            return new_types.with_own_scores(report, encoder.network.spec.head, extended)
        return report
