"""One record for each choice of `--task`. Light, so that it can be read without the extra."""

from dataclasses import dataclass, replace
from typing import Literal

from edgebert_runtime.format.spec import Head, Task

# What verification's agreement is of. verify/compare.py has a way to measure each.
Measure = Literal[
    "label",
    "label set",
    "value",
    "entity",
    "cosine",
    "answer span",
    "masked word",
    "option",
    "ranking",
]
# What a model is verified on. verify/inputs.py makes each.
Inputs = Literal["texts", "units", "questions", "masked texts", "candidates", "sentence pairs"]


@dataclass(frozen=True)
class Conversion:
    task: Task  # of the model file. Several choices give a classifier
    class_ending: str | None  # of transformers' class, if there is one for it alone
    measure: Measure
    inputs: Inputs = "texts"
    labels: tuple[str, ...] | None = None  # None where config.json names them
    pretraining: bool = False  # a head that only a pre-trained checkpoint holds
    trainable: bool = False  # by `edgebert train`
    split_logits: tuple[str, ...] = ()  # the outputs of an export that gives each logit apart


CONVERSIONS = {
    "classification": Conversion(
        "classification", "ForSequenceClassification", "label", trainable=True
    ),
    "tagging": Conversion("tagging", "ForTokenClassification", "entity", "units", trainable=True),
    "embedding": Conversion("embedding", "Model", "cosine", labels=()),
    "answering": Conversion(
        "answering",
        "ForQuestionAnswering",
        "answer span",
        "questions",
        labels=("start", "end"),
        trainable=True,
        split_logits=("start_logits", "end_logits"),
    ),
    "fill-mask": Conversion(
        "fill-mask", "ForMaskedLM", "masked word", "masked texts", labels=(), pretraining=True
    ),
    "multiple-choice": Conversion(
        "multiple-choice", "ForMultipleChoice", "option", "candidates", labels=("choice",)
    ),
    "reranking": Conversion("classification", None, "ranking", "candidates"),
    "next-sentence": Conversion(
        "classification",
        "ForNextSentencePrediction",
        "label",
        "sentence pairs",
        labels=("is_next", "not_next"),
        pretraining=True,
    ),
    "sentence-order": Conversion(
        "classification",
        None,
        "label",
        "sentence pairs",
        labels=("in_order", "swapped"),
        pretraining=True,
    ),
}
TASK_CHOICES = tuple(CONVERSIONS)
_BY_PROBLEM: dict[str, Measure] = {"multi_label": "label set", "regression": "value"}


def conversion_of(head: Head) -> Conversion:
    if head.reranks:
        return CONVERSIONS["reranking"]
    fixed = (c for c in CONVERSIONS.values() if (c.task, c.labels) == (head.task, head.labels))
    found = next(fixed, CONVERSIONS[head.task])
    return replace(found, measure=_BY_PROBLEM.get(head.problem, found.measure))
