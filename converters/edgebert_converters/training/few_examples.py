"""On few examples, start where `fit` does: from an embedder's own vector, and the labels' names."""

from collections.abc import Sequence
from dataclasses import replace

from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.checkpoint.save import can_save
from edgebert_converters.data import Example
from edgebert_converters.training.run import Run
from edgebert_runtime.errors import option
from edgebert_runtime.fitting.rows import name_as_text
from edgebert_runtime.format.head import Head, Pool

_FEW_FOR_EACH_LABEL = 50
# At the usual learning rate, so few examples wear away more of the embedder than they teach it.
PACE = 1 / 3
# What training adds to so good a start is small, and fewer held-out texts cannot show it.
FEWEST_TO_STOP_BY = 200


def are_few(examples: Sequence[Example], head: Head, encoder: Checkpoint) -> bool:
    return (
        bool(encoder.origin.get("sentence_embedder"))
        and head.task == "classification"
        and head.problem != "regression"
        and len(examples) <= _FEW_FOR_EACH_LABEL * len(head.labels)
        and all(example.pair is None for example in examples)
    )


def names_as_examples(head: Head) -> list[Example]:
    return [Example(text, label=(name,)) for name in head.labels if (text := name_as_text(name))]


def pooled_as(encoder: Checkpoint, student: Checkpoint, run: Run) -> Checkpoint:
    """The first token of an embedder that takes the mean tells much less than its vector."""
    mode = (encoder.network.spec.head.step(Pool) or Pool()).mode
    head = student.network.spec.head.with_readout(mean_pooled=mode != "first")
    network = student.network.with_head(head)
    if run.job.save_checkpoint is not None and not can_save(network):
        run.notes.append(
            "For transformers' sake, the classifier reads the first token. On so few examples it "
            f"would be more accurate without {option('save_checkpoint')}."
        )
        return student
    return replace(student, network=network)
