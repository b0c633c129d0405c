"""Measures for models whose output is hidden states."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from edgebert_converters.verify.samples import Sample
from edgebert_runtime.encoder.pooling import pool, unit_length
from edgebert_runtime.format.spec import Array, Head
from edgebert_runtime.tasks.fill_mask.masks import word_logits
from edgebert_runtime.tasks.ranking import best_first
from edgebert_runtime.tokenizer import Tokenizer

Weights = Mapping[str, Array]


def mean_cosine(exact: Array, rounded: Array) -> float:
    return min(float((unit_length(exact) * unit_length(rounded)).sum(axis=1).mean()), 1.0)


def sentence_vectors(head: Head, outputs: Sequence[Array], weights: Weights) -> Array:
    return np.concatenate([pool(states[None], head, weights) for states in outputs])


def best_words(
    tokenizer: Tokenizer,
    samples: Sequence[Sample],
    outputs: Sequence[Array],
    weights: Weights,
    count: int,
) -> Iterator[tuple[Sample, tuple[int, ...]]]:
    """The likeliest tokens for each mask."""
    masks = [
        (sample, states[at])
        for sample, states in zip(samples, outputs, strict=True)
        for at in np.flatnonzero(np.equal(sample.row.ids, tokenizer.mask_id or 0))
    ]
    size, found = tokenizer.vocab_size, word_logits([state for _, state in masks], weights)
    for (sample, _), logits in zip(masks, found, strict=True):
        yield sample, tuple(best_first(logits[:size], count))
