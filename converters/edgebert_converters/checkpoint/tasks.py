"""What `--task` can ask for. Light, so that the command line can read it without the extra."""

from edgebert_runtime.format.spec import TASKS, Task

# These are classifiers too, and differ only in where their tensors lie or how they are used.
_CLASSIFIERS = ("reranking", "next-sentence", "sentence-order")
TASK_CHOICES: tuple[str, ...] = (*TASKS, *_CLASSIFIERS)
PRETRAINING = ("fill-mask", "next-sentence", "sentence-order")

# The outputs of heads whose meaning does not depend on config.json.
FIXED_LABELS = {
    "answering": ("start", "end"),
    "fill-mask": (),
    "multiple-choice": ("choice",),
    "next-sentence": ("is_next", "not_next"),
    "sentence-order": ("in_order", "swapped"),
}
# How the name of transformers' class for each head ends.
CLASS_ENDINGS = {
    "classification": "ForSequenceClassification",
    "tagging": "ForTokenClassification",
    "embedding": "Model",
    "answering": "ForQuestionAnswering",
    "fill-mask": "ForMaskedLM",
    "multiple-choice": "ForMultipleChoice",
    "next-sentence": "ForNextSentencePrediction",
}


def network_task(choice: str) -> Task:
    return next((task for task in TASKS if task == choice), "classification")
