"""Let a trained classifier's file tell when a text is unlike its training data."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edgebert_converters.data import Example
from edgebert_converters.training.examples import Split
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.writing import with_head
from edgebert_runtime.tables.model import write_model
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.example_passages import example_tokens
from edgebert_runtime.tasks.familiarity import FEWEST_HELD_OUT, by_tokens


def add_familiarity(
    path: Path, data: Split, few: bool, threads: int | None, notes: list[str]
) -> None:
    """It goes in the manifest, where an older reader passes over it.

    A model that learned from `few` examples then judges a much longer text by its passages.
    """
    file = ModelFile.read(path)
    head = file.spec.head
    if not head.per_text or head.reranks or head.problem == "regression":
        return
    with Classifier(file, threads=threads) as classify:
        held_out = data.held_out
        found = classify.batch((e.text for e in held_out), pairs=(e.pair for e in held_out))

    def ids(example: Example) -> list[int]:
        limit = classify.max_length
        return classify.tokenizer.encode(example.text, example.pair, max_length=limit).ids

    known = np.zeros(classify.tokenizer.vocab_size, bool)
    for example in data.training:
        known[ids(example)] = True
    logits, multi_label = np.array([one.logits for one in found]), head.problem == "multi_label"
    familiarity = by_tokens(logits, list(map(ids, held_out)), known, multi_label)
    if familiarity is None:
        notes.append(
            f"It takes {FEWEST_HELD_OUT} held-out texts to tell when one is out of scope, so this "
            "file cannot."
        )
        return
    if few:
        tokens = example_tokens(classify.tokenizer, (example.text for example in data.training))
        familiarity = replace(familiarity, example_tokens=tokens)
    write_model(with_head(file, head.with_steps(familiarity)), path)
