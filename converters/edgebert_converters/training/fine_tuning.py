"""`train`: give an encoder a head, and teach it a labelled file."""

from collections.abc import Sequence
from dataclasses import replace

from edgebert_converters.training.examples import split
from edgebert_converters.training.lessons import LessonMaker
from edgebert_converters.training.new_head import head_for
from edgebert_converters.training.report import TrainingReport
from edgebert_converters.training.run import Run
from edgebert_converters.training.student import load_encoder, make_student
from edgebert_runtime.datafiles import Example
from edgebert_runtime.spec import Problem


def fine_tune(
    run: Run,
    source: str,
    examples: Sequence[Example],
    *,
    revision: str | None,
    problem: Problem | None,
) -> TrainingReport:
    schedule = run.job.schedule
    head, examples = head_for(examples, problem, run.notes)
    data = split(examples, schedule.held_out, schedule.seed, head.problem == "single_label")
    with run.budget.paused():
        encoder = load_encoder(source, revision)
    student = make_student(encoder, head, run.job.shape, data.training, run.notes)
    student = replace(student, origin={**student.origin, "made_by": "train"})

    maker = LessonMaker(student.network.spec, student.tokenizer)
    lessons = [lesson for example in data.training for lesson in maker.lessons(example)]
    trained = run.learn(student, lessons, data, run.state_file(student, data))
    with run.drafted(trained, data) as (_, report):
        return report
