"""One record for each task that a model file can hold."""

from typing import Literal, NamedTuple

# What the graphs give. Word states are those from which the runtime decodes masked tokens.
Output = Literal["text logits", "token logits", "states", "word states"]


class TaskFormat(NamedTuple):
    runner: str  # its class, within `edgebert_runtime.tasks`
    description: str
    output: Output
    takes_pairs: bool = False
    settings: tuple[str, ...] = ()  # the head's, which `inspect` shows
    since: int = 1  # the first format version that has it


TASKS = {
    "classification": TaskFormat(
        "classifier.Classifier",
        "a text classifier",
        "text logits",
        takes_pairs=True,
        settings=("problem", "reranks", "default_prompt", "tells_out_of_scope"),
    ),
    "tagging": TaskFormat(
        "tagging.tagger.Tagger", "a tagger", "token logits", settings=("unit", "recase")
    ),
    "embedding": TaskFormat(
        "embedding.embedder.Embedder",
        "a bare encoder with no trained head (`edgebert train` gives it one)",
        "states",
        settings=(
            "pooling",
            "dense_layers",
            "normalize",
            "prompts",
            "default_prompt",
            "similarity",
            "dimensions",
            "query_length",
            "document_length",
        ),
    ),
    "answering": TaskFormat(
        "answering.answerer.Answerer",
        "a model that answers questions",
        "token logits",
        takes_pairs=True,
        settings=("abstains",),
        since=2,
    ),
    "fill-mask": TaskFormat(
        "fill_mask.mask_filler.MaskFiller", "a model that fills masks", "word states", since=2
    ),
    "multiple-choice": TaskFormat(
        "chooser.Chooser", "a multiple-choice model", "text logits", takes_pairs=True, since=2
    ),
}
