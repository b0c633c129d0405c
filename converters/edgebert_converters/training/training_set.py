"""Decide what a student learns from: the teacher's outputs, labels, and augmented text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from edgebert_converters.built_in import sample_pairs, sample_texts
from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.data import Example
from edgebert_converters.passes.vocabulary import Vocabulary
from edgebert_converters.scoring.readings import Reading
from edgebert_converters.targets.rows import Taught, TrainingRow, has_label
from edgebert_converters.training import advice
from edgebert_converters.training.augmentation import Augmenter, recased_copies
from edgebert_converters.training.examples import Split
from edgebert_converters.training.labelling import Labeller
from edgebert_converters.training.rows import training_rows
from edgebert_converters.training.run import Run, labelled_scores
from edgebert_converters.training.teacher import Teacher, readings
from edgebert_runtime.errors import option
from edgebert_runtime.tasks.tagging.readings import can_recase
from edgebert_runtime.tasks.tagging.tagger import Tagger

_ENOUGH_TEXTS, _MOST_VARIANTS = 30_000, 10
_FEW_TEXTS = 1000
_ENOUGH_TO_RECASE = 10_000
_MASK = "[MASK]"


@dataclass(frozen=True)
class TrainingSet:
    data: Split  # what there was time for
    rows: list[TrainingRow]
    labelled: int
    augmented: int
    # On the held-out text.
    teacher_readings: list[Reading]
    teacher_scores: dict[str, Any] | None
    # Built-in texts, which show how the student does on text unlike the data.
    unlike: list[Example]
    unlike_readings: list[Reading]


def make_training_set(
    run: Run,
    teacher: Teacher,
    student: Checkpoint,
    data: Split,
    augment: int | None,
    resuming: bool,
) -> TrainingSet:
    spec, head = student.network.spec, student.network.spec.head
    labeller = Labeller(teacher, run.budget, run.progress, resuming)
    held_out = labeller.held_out(data.held_out)
    expected, scores = readings(teacher.model, held_out), labelled_scores(teacher.model, held_out)
    if scores and advice.labels_contradict(head, scores, expected):
        run.notes.append(
            "The labels and the teacher mostly disagree, and the student learns from both. Check "
            f"that they follow its order of ids and its scale, or give {option('ignore_labels')}."
        )

    unlike = labeller.held_out(_built_in(data), "built-in")
    unlike_readings = readings(teacher.model, unlike)

    # If time runs out, let it be on the texts that can still teach through their labels.
    queue = sorted(data.training, key=has_label)
    # A student's only layer has to give the answer, and cannot stand for a lower one too.
    states = len(spec.layers) > 1
    outputs = labeller.training(queue, states=states)
    labelled = len(outputs)
    gold_only = list(filter(has_label, queue[labelled:]))
    used = queue[:labelled] + gold_only
    if augment is None:
        augment = min(_ENOUGH_TEXTS // len(queue), _MOST_VARIANTS)
    if labelled < len(queue):
        more = f"; {len(gold_only)} more taught by their labels alone" if gold_only else ""
        run.notes.append(
            f"The teacher had time for {labelled} of the {len(queue)} training texts{more}. "
            f"More {option('minutes')} would give a better student."
        )
    elif augment:
        variants = _augmenter(teacher, student, queue, run.job.schedule.seed).variants(augment)
        outputs += labeller.augmented(variants, augment * len(queue), states=states)
    if len(used) < _FEW_TEXTS:
        run.notes.append(
            f"{len(used)} texts are few to distil from: the student may differ from the teacher "
            "on anything unlike them. A few thousand are better, and they need no labels."
        )

    taught: list[Taught] = [*outputs, *((example, None) for example in gold_only)]
    if not head.per_text and can_recase(head.labels, student.tokenizer):
        # Where text is plentiful, the copies of its variants would only take time from it.
        originals = [*outputs[: max(labelled, _ENOUGH_TO_RECASE)], *taught[len(outputs) :]]
        taught += recased_copies(originals, run.job.schedule.seed)
    rows = training_rows(student, taught)
    counts = labelled, len(outputs) - labelled
    return TrainingSet(
        Split(used, held_out), rows, *counts, expected, scores, unlike, unlike_readings
    )


def _built_in(data: Split) -> list[Example]:
    """Of the data's kind, texts or pairs, and none that it holds."""
    own = {example.text for part in data for example in part}
    has_pairs = any(example.pair is not None for example in data.training)
    found = starmap(Example, sample_pairs()) if has_pairs else map(Example, sample_texts())
    return [example for example in found if example.text not in own]


def _augmenter(
    teacher: Teacher, student: Checkpoint, examples: Sequence[Example], seed: int
) -> Augmenter:
    model, texts = teacher.model, [example.text for example in examples]
    entities = model.batch(texts) if isinstance(model, Tagger) else [[] for _ in texts]
    both_know_mask = all(len(one.tokenizer.ids(_MASK)) == 1 for one in (model, student))
    words = Vocabulary(model.tokenizer).whole_words() if any(entities) else ()
    return Augmenter(examples, entities, _MASK if both_know_mask else "", seed, words)
