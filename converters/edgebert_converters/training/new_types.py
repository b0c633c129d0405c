"""Teach a tagger a new entity type, and keep those that it knows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from edgebert_converters.checkpoint.load import Checkpoint, load_checkpoint
from edgebert_converters.data import Example
from edgebert_converters.passes.quantize import dequantize
from edgebert_converters.scoring.plain_text import word_places
from edgebert_converters.training.examples import Split
from edgebert_converters.training.labelling import Labeller
from edgebert_converters.training.report import TrainingReport
from edgebert_converters.training.run import Run
from edgebert_converters.training.teacher import open_teacher, teacher_file
from edgebert_converters.training.workspace import fingerprint
from edgebert_runtime.errors import CheckpointError, option
from edgebert_runtime.format.spec import Head
from edgebert_runtime.tasks.tagging.entities import Entity
from edgebert_runtime.tasks.tagging.tagger import Tagger
from edgebert_runtime.text.tags import split_tag


def load_tagger(name: str, revision: str | None) -> Checkpoint | None:
    """None for a source that finds no entities."""
    try:
        source = load_checkpoint(name, revision=revision, task="tagging", with_pooler=True)
    except CheckpointError:
        return None
    return source if "O" in source.network.spec.head.labels else None


def extended_head(known: Head, wanted: Head, notes: list[str]) -> Head | None:
    """None if the data adds no type, or has a scheme of its own: several types, and all new."""
    new = _types(wanted, but=known)
    if not new or 1 < len(new) == len(_types(wanted)):
        if lost := _types(known, but=wanted):
            notes.append(f"The source's head is replaced, so it forgets {', '.join(lost)}.")
        return None
    notes.append(
        f"The tagger keeps {', '.join(_types(known))}, and learns {', '.join(new)}. For a tagger "
        "of the data's types alone, start from the source converted with "
        f"{option('task', 'embedding')}."
    )
    added = (label for label in wanted.labels if split_tag(label)[1] in new)
    return replace(known, labels=(*known.labels, *added))


def with_known_head(student: Checkpoint, source: Checkpoint) -> Checkpoint:
    """The source's head, with an empty output for each new label."""
    network, known = student.network, dequantize(source.network)
    head = replace(network.spec.head, readout=known.spec.head.readout)
    weights = {name: t for name, t in known.weights.items() if name.startswith("head.")}
    for name in ("head.output.weight", "head.output.bias"):
        empty = network.weights[name][..., len(known.spec.head.labels) :]
        weights[name] = np.concatenate([weights[name], empty], axis=-1)
    network = replace(network.with_head(head), weights={**network.weights, **weights})
    return replace(student, network=network)


def with_known_entities(
    run: Run, name: str, source: Checkpoint, wanted: Head, data: Split, resuming: bool
) -> Split:
    """Adds the source's entities of each type that the data lacks, which O would unteach."""
    types = _types(source.network.spec.head, but=wanted)
    if not types:
        return data
    outputs = run.workspace.teacher_outputs(fingerprint(source.network))
    resuming = resuming and outputs.exists()
    file, parts = teacher_file(name, source, data.training, run.progress), []
    with open_teacher(file, outputs, run.job.threads) as teacher:
        tagger = teacher.model
        assert isinstance(tagger, Tagger)
        labeller = Labeller(teacher, run.budget, run.progress, resuming)
        reached = labeller.held_out(data.held_out), [e for e, _ in labeller.training(data.training)]
        for examples in reached:
            found = tagger.batch(example.text for example in examples)
            parts.append([_merged(*both, types) for both in zip(examples, found, strict=True)])
    held_out, training = parts
    run.notes.append(
        f"The data marks no {', '.join(types)}, so the source's own answers stand in for them, in "
        "the held-out scores too."
    )
    if len(training) < len(data.training):
        run.notes.append(f"There was time for {len(training)} of the {len(data.training)} texts.")
    return Split(training, held_out)


def with_own_scores(report: TrainingReport, known: Head, extended: Head) -> TrainingReport:
    """The known types keep the overall F1 high, however little of a new one was learned."""
    if report.scores is None:
        return report
    notes = list(report.notes)
    for name in _types(extended, but=known):
        own = report.scores["labels"].get(name)
        if own and own["support"]:
            score = f"{own['f1']:.0%}, on {own['support']} of its entities"
            notes.append(f"For {name} alone, the held-out F1 is {score}.")
        else:
            notes.append(f"No held-out text has {name}, so the scores say nothing about it.")
    return replace(report, notes=tuple(notes))


def _merged(example: Example, entities: Iterable[Entity], types: Sequence[str]) -> Example:
    tags, places = list(example.tags or ()), word_places(example.text, example.words or ())
    starts, ends = [start for start, _ in places], [end for _, end in places]
    for entity in entities:
        own = slice(bisect_right(ends, entity.start), bisect_left(starts, entity.end))
        if entity.label in types and {split_tag(tag)[0] for tag in tags[own]} == {"O"}:
            tags[own] = [f"B-{entity.label}", *[f"I-{entity.label}"] * (len(tags[own]) - 1)]
    return replace(example, tags=tuple(tags))


def _types(head: Head, but: Head | None = None) -> list[str]:
    """In any letter case, a type is the same one."""
    others = {"", *(name.casefold() for name in (_types(but) if but else ()))}
    names = dict.fromkeys(split_tag(label)[1] for label in head.labels)
    return [name for name in names if name.casefold() not in others]
