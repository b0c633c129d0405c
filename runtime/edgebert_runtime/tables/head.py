"""A head, in the order that runtime/native/tasks/load_head.c reads it."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from edgebert_runtime.engines.native.interface import ACTIVATIONS
from edgebert_runtime.format.head import (
    UNITS,
    Familiarity,
    FittedHead,
    Head,
    Linear,
    Normalize,
    Pool,
    Pooling,
    Problem,
    Truncate,
)
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.tables.words import Words
from edgebert_runtime.tasks.model import reads_pairs
from edgebert_runtime.tasks.prompts import role_prompt
from edgebert_runtime.tasks.reranker import is_negative
from edgebert_runtime.tasks.tagging.readings import recases
from edgebert_runtime.text.tags import split_tags
from edgebert_runtime.tokenizer import Tokenizer

Tensors = Mapping[str, Any]


def add_head(words: Words, file: ModelFile, tokenizer: Tokenizer) -> None:
    head, tensors = file.spec.head, file.manifest["tensors"]
    words.numbers(file.spec.max_length, len(head.labels))
    words.strings(*head.labels, head.usage.prompt)
    words.numbers(head.step(Pool) is not None)
    if pool := head.step(Pool):
        _add_pooling(words, head, pool, tensors)
    if head.task == "classification":
        words.choice(head.problem, get_args(Problem))
        words.numbers(reads_pairs(file.outline(), tokenizer), is_negative(head.labels[-1]))
        _add_fitted(words, head.step(FittedHead), tensors)
        _add_familiarity(words, head.step(Familiarity) or Familiarity(()))
    elif head.task == "tagging":
        words.choice(head.usage.unit, UNITS)
        words.numbers(recases(head, tokenizer, file.manifest["origin"]))
        for prefix, entity_type in split_tags(head.labels):
            words.numbers(ord(prefix))
            words.strings(entity_type)
    else:
        _add_prompts(words, head, file.spec.max_length)


def _add_matrix(words: Words, tensors: Tensors, name: str) -> None:
    (_, (_, outputs), weight), (*_, bias) = tensors[f"{name}.weight"], tensors[f"{name}.bias"]
    words.numbers(outputs, weight, bias)


def _add_pooling(words: Words, head: Head, pool: Pool, tensors: Tensors) -> None:
    words.choice(pool.mode, get_args(Pooling))
    words.numbers(pool.include_prompt, len(head.dense_layers))
    for layer in head.dense_layers:
        words.choice(layer.activation, ACTIVATIONS)
        _add_matrix(words, tensors, layer.name)
    cut = head.step(Truncate)
    words.numbers(head.step(Normalize) is not None, cut.dimensions if cut else 0)


def _add_fitted(words: Words, fitted: FittedHead | None, tensors: Tensors) -> None:
    if fitted is None:
        return
    words.choice(fitted.linear, [None, *get_args(Linear)])
    for name in ("output",) if fitted.linear else ("anchors", "output", "outside"):
        _add_matrix(words, tensors, f"head.{name}")


def _add_familiarity(words: Words, familiarity: Familiarity) -> None:
    words.array(familiarity.held_out, np.float64)
    words.blob(familiarity.known_tokens)
    words.real(familiarity.token_weight)
    words.numbers(familiarity.example_tokens or 0)


def _add_prompts(words: Words, head: Head, max_length: int) -> None:
    usage = head.usage
    for role, length in (("query", usage.query_length), ("document", usage.document_length)):
        words.strings(role_prompt(head, role))
        words.numbers(min(length or max_length, max_length))
    words.numbers(len(usage.prompts))
    for name, prompt in sorted(usage.prompts.items()):
        words.strings(name, prompt)
