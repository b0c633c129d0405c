"""Texts in the order of how well they answer a query."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from edgebert_converters.calls import Calls
from edgebert_converters.data import Example
from edgebert_converters.data.chunking import pair_of
from edgebert_converters.scoring.agreement import Agreement, Sides, of_candidates
from edgebert_converters.scoring.evaluation import (
    candidates_in,
    ranking_scores,
    with_a_relevant_text,
)
from edgebert_converters.scoring.metrics import Scores
from edgebert_converters.scoring.readings import Reading, Text
from edgebert_converters.tasks import cells, texts
from edgebert_converters.tasks.task import Commands, Lines, Result, Task
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import Head
from edgebert_runtime.progress import in_parts
from edgebert_runtime.tasks.model import Ran
from edgebert_runtime.tasks.reranker import Reranker
from edgebert_runtime.tasks.text_model import TextModel


def read(model: TextModel, ran: Sequence[Ran]) -> Iterator[Reading]:
    for (text, pair, _), (logits, _) in zip(ran, model.decode(ran), strict=True):
        yield Reading(Text(text, pair), logits[None])


def agree(head: Head, sides: Sides, limit: float) -> Agreement:
    return of_candidates("ranking", sides, head.labels, size=2)


def run(model: Reranker, chunk: list[Example], **keywords: Any) -> list[Result]:
    if any(example.pair is None for example in chunk):
        raise InputError("A reranker needs a --query, or a file of queries and passages.")
    scored = model.batch([e.text for e in chunk], ([pair_of(e)] for e in chunk), **keywords)
    return [{"score": match.score, "truncated": match.truncated} for (match,) in scored]


def show(example: Example, result: Result) -> Lines:
    yield cells.score(result), *cells.both_texts(example)


def evaluate(rerank: Reranker, examples: Iterable[Example], **options: Any) -> Scores:
    judged = with_a_relevant_text(candidates := candidates_in(examples))
    rankings = []
    for queries in in_parts(list(judged), f"Ranking for {len(judged):,} queries"):
        texts = ([text for text, _ in judged[query]] for query in queries)
        rankings += rerank.batch(queries, texts, **options)
    return {
        **ranking_scores(judged, rankings),
        "skipped": len(candidates) - len(judged),
        "truncated": sum(match.truncated for ranking in rankings for match in ranking),
    }


CHOICES = (
    Task(
        name="reranking",
        model=Reranker,
        commands=Commands(
            run,
            show,
            evaluate,
            keywords=("windows",),
            other_flags=("query", "top_k"),
            reads_pairs=True,
            calls=Calls("always", candidates=1),
        ),
        saved_head="classification",
        built_in=texts.candidates,
        arrange=texts.with_candidates,
        read=read,
        agree=agree,
    ),
)
