"""`distill`: teach a small encoder what a large model answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from edgebert_converters.checkpoint.load import Checkpoint, load_checkpoint
from edgebert_converters.data import Example
from edgebert_converters.passes.quantize import dequantize
from edgebert_converters.scoring.agreement import Overlap, overlap
from edgebert_converters.scoring.readings import Reading
from edgebert_converters.targets.rows import LabelEncoder
from edgebert_converters.tasks import TASKS
from edgebert_converters.training.examples import split
from edgebert_converters.training.options import DEFAULT_STUDENT, Shape
from edgebert_converters.training.report import DistillationReport
from edgebert_converters.training.run import Run
from edgebert_converters.training.student import check_pairs, load_encoder, make_student
from edgebert_converters.training.teacher import open_teacher, readings, teacher_file
from edgebert_converters.training.timing import latencies
from edgebert_converters.training.training_set import make_training_set
from edgebert_converters.training.workspace import fingerprint
from edgebert_runtime.errors import CheckpointError, InputError, VerificationError, option
from edgebert_runtime.format.head import Familiarity, FittedHead, Head

_SECONDS_TO_COMPARE = 20


def distill(
    run: Run,
    teacher_name: str,
    examples: Sequence[Example],
    *,
    revision: str | None,
    student_name: str | None,
    augment: int | None,
    min_agreement: float,
) -> DistillationReport:
    job = run.job
    if job.schedule.held_out == 0:
        raise InputError(
            f"A student is checked on held-out text, so {option('held_out')} must be above 0."
        )
    data = split(examples, job.schedule.held_out, job.schedule.seed, by_label=False)
    with run.budget.paused():
        teacher = _load_teacher(teacher_name, revision, examples)
        encoder, shape = _starting_point(run, teacher, student_name)
    run.notes += dict.fromkeys([*teacher.ignored, *encoder.ignored])
    # The student learns from bare texts, and must read the same end of a long one.
    head = teacher.network.spec.head.without(Familiarity).with_usage(
        prompts={}, default_prompt=None
    )
    left = teacher.tokenizer.truncates_left
    encoder = replace(encoder, tokenizer=encoder.tokenizer.truncating(left=left))
    student = make_student(encoder, head, shape, data.training, run.notes, teacher.tokenizer)
    student = replace(student, origin=_origin(student, teacher, job.shape))

    key = fingerprint(teacher.network)
    state_file = run.state_file(student, data, key, augment)
    outputs = run.workspace.teacher_outputs(key)
    resuming = state_file.exists() and outputs.exists()
    file = teacher_file(teacher_name, teacher, data.training, run.progress)
    with open_teacher(file, outputs, job.threads) as running:
        plan = make_training_set(run, running, student, data, augment, resuming)
    trained = run.learn(student, plan.rows, plan.data, state_file, reserve=_SECONDS_TO_COMPARE)

    held_out = plan.data.held_out
    with run.drafted(trained, plan.data) as (draft, report):
        with TASKS[head.task].model(draft, threads=job.threads) as model:
            found = _checked_agreement(
                plan.teacher_readings, readings(model, held_out), min_agreement
            )
            unlike = list(zip(plan.unlike_readings, readings(model, plan.unlike), strict=True))
        exact = replace(teacher, network=dequantize(teacher.network))
        latency, teacher_latency = latencies(draft, exact, held_out)
        return DistillationReport(
            **{**vars(report), "minutes": run.budget.spent / 60},
            student=encoder.origin["source"],
            agreement=found.share,
            unlike_agreement=None
            if _finds_nothing(plan.unlike_readings)
            else overlap(unlike).share,
            measure=_measure(head),
            label_agreement=found.labels,
            min_agreement=min_agreement,
            teacher_scores=plan.teacher_scores,
            teacher_labelled_texts=plan.labelled,
            augmented_texts=plan.augmented,
            speed_up=teacher_latency / latency,
            latency_ms=latency,
            teacher_latency_ms=teacher_latency,
        )


def _checked_agreement(
    teacher: Sequence[Reading], student: Sequence[Reading], least: float
) -> Overlap:
    found, empty = overlap(list(zip(teacher, student, strict=True))), ""
    if _finds_nothing(teacher):
        found, empty = found._replace(share=0.0), " The teacher found nothing in them."
    if not found.share >= least:
        raise VerificationError(
            f"Nothing was written: on {len(teacher)} held-out texts the student's agreement "
            f"with the teacher is {found.share:.3f}, under {least:g}.{empty} Give it "
            f"more text, {option('minutes')} or {option('layers')}, or accept it with a lower "
            f"{option('min_agreement')}."
        )
    return found


def _finds_nothing(found: Sequence[Reading]) -> bool:
    return all(reading.answers == frozenset() for reading in found)


def _load_teacher(name: str, revision: str | None, examples: Sequence[Example]) -> Checkpoint:
    teacher = load_checkpoint(name, revision=revision)
    head = teacher.network.spec.head
    if head.step(FittedHead):
        raise CheckpointError(
            f"{name} is an embedder with a fitted head, which cannot teach. Label your texts with "
            "`edgebert run`, and give those to `edgebert train`."
        )
    if not TASKS[head.task].teaches:
        raise CheckpointError(
            f"{name} is no classifier or tagger, so it has no answers to teach. "
            "Give a fine-tuned model, or use `edgebert train` with labelled data."
        )
    check_pairs(teacher, head, examples)
    try:
        LabelEncoder(head).check(examples)
    except InputError as error:
        raise InputError(
            f"{error} {option('ignore_labels')} distils from the text alone."
        ) from None
    return teacher


def _measure(head: Head) -> str:
    by_problem = {"single_label": "label", "multi_label": "labels", "regression": "value"}
    return by_problem[head.problem] if head.per_text else "entity"


def _starting_point(run: Run, teacher: Checkpoint, name: str | None) -> tuple[Checkpoint, Shape]:
    shape, spec = run.job.shape, teacher.network.spec
    try:
        encoder = load_encoder(name or DEFAULT_STUDENT)
    except CheckpointError as error:
        if name is not None:
            raise
        encoder = teacher
        shape = replace(shape, layers=shape.layers or max(len(spec.layers) // 3, 1))
        run.notes.append(
            f"The student starts from {shape.layers} of the teacher's own layers, "
            f"because the default student is out of reach. {error}"
        )
    # A student reads as much of a text as its teacher does, if it can.
    longest = min(spec.max_length, encoder.network.positions)
    return encoder, replace(shape, max_length=shape.max_length or longest)


def _origin(student: Checkpoint, teacher: Checkpoint, asked: Shape) -> dict[str, Any]:
    """A student derives from two models, so both licences apply."""
    licences = dict.fromkeys(model.origin.get("licence") for model in (student, teacher))
    return {
        **student.origin,
        "licence": " AND ".join(name or "unknown" for name in licences) if any(licences) else None,
        "max_length_from": "--max-length" if asked.max_length else "the teacher and the student",
        "made_by": "distill",
        "teacher": {key: teacher.origin.get(key) for key in ("source", "revision", "licence")},
    }
