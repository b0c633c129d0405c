"""Vectors for texts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from edgebert_converters.data import Example, label_number
from edgebert_converters.data.chunking import single_texts
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.agreement import Agreement, Sides, cosines, stacked_outputs
from edgebert_converters.scoring.evaluation import (
    candidates_in,
    labelled_chunks,
    ranking_scores,
    with_a_relevant_text,
)
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.readings import Reading, Text
from edgebert_converters.tasks import cells
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array
from edgebert_runtime.tasks.embedding.corpus import Corpus
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.embedding.similarity import comparable, nearness
from edgebert_runtime.tasks.model import Ran


def read(model: Embedder, ran: Sequence[Ran]) -> Iterator[Reading]:
    for (text, _, outputs), found in zip(ran, model.decode(ran), strict=True):
        states = np.concatenate([output for output, _ in outputs])
        yield Reading(Text(text), states, vector=found.vector)


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    """The mean cosine of the tokens' hidden states."""
    cosine = float(cosines(*stacked_outputs(sides)).mean())
    return Agreement("cosine", cosine, cosine)


def export_case(model: Embedder, text: Text, output: Array) -> Result:
    return {"result": {"vector": cells.rounded(model(text.text, prompt="", windows=False).vector)}}


def run(model: Embedder, chunk: list[Example], **keywords: Any) -> list[Result]:
    embedded = model.batch(single_texts(chunk), **keywords)
    return [{**vars(found), "vector": found.vector.tolist()} for found in embedded]


def show(example: Example, result: Result) -> Lines:
    yield " ".join(f"{value:.5g}" for value in result["vector"]), cells.title(example)


def evaluate(embed: Embedder, examples: Iterable[Example], **options: Any) -> Scores:
    def similarity(example: Example) -> float:
        if example.pair is None:
            raise InputError(
                "An embedder is scored on pairs of texts with a similarity. For labels, give "
                "--task zero-shot, or give it a head with `edgebert train`."
            )
        return label_number(example)

    gold: list[float] = []
    similarities: list[float] = []
    truncated = 0
    examples = list(examples)
    for chunk in labelled_chunks(examples, similarity, gold):
        texts = [text for example in chunk for text in (example.text, example.pair or "")]
        embedded = embed.batch(texts, **options)
        vectors = comparable(np.array(embedded), embed.similarity_fn_name)
        similarities += nearness(vectors[::2], vectors[1::2], embed.similarity_fn_name).tolist()
        truncated += sum(embedding.truncated for embedding in embedded)
    scores = metrics.regression_scores(gold, similarities)
    return {
        **{key: scores[key] for key in ("count", "spearman", "pearson")},
        **(_search_scores(embed, examples, options) if set(gold) == {0, 1} else {}),
        "truncated": truncated,
    }


def _search_scores(embed: Embedder, examples: list[Example], options: dict[str, Any]) -> Scores:
    """Where each query has several texts, how a search ranks them, with each side's own prompt."""
    candidates = candidates_in(examples)
    if len(examples) < 2 * len(candidates):
        return {}
    judged = with_a_relevant_text(candidates)
    rankings = [
        Corpus(embed, [text for text, _ in rows], **options).search(query, top_k=len(rows))
        for query, rows in judged.items()
    ]
    scores = ranking_scores(judged, rankings)
    return {"mrr": scores["mrr"], "map": scores["map"]}


CHOICES = (
    Task(
        name="embedding",
        model=Embedder,
        commands=Commands(
            run,
            show,
            evaluate,
            keywords=("prompt", "prompt_name", "windows"),
            other_flags=("query", "query_prompt", "top_k"),
        ),
        class_ending="Model",
        saved_head=None,
        labels=(),
        read=read,
        agree=agree,
        export_case=export_case,
    ),
)
