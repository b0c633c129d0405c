"""What `run` gives for each input, as plain values."""

import heapq
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from edgebert_converters.data import Example
from edgebert_converters.data.chunking import chunks, single_texts
from edgebert_converters.tasks import Runner, cells, commands_for
from edgebert_converters.tasks.task import Lines, Result
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.embedding.corpus import Corpus
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.model import check_count
from edgebert_runtime.tasks.reranker import Reranker

Results = Iterable[tuple[Example, Result]]


def results(
    model: Runner, examples: Iterable[Example], context: str | None, keywords: dict[str, Any]
) -> Results:
    """`context` is the one that all questions share, if they do."""
    for chunk in chunks(examples):
        if context is not None and any(example.pair is not None for example in chunk):
            raise InputError("There are two contexts. Give one, or name only the --text-column.")
        inputs = chunk if context is None else [replace(e, pair=context) for e in chunk]
        yield from zip(chunk, commands_for(model).run(model, inputs, **keywords), strict=True)


def scored(
    model: Embedder | Reranker,
    examples: Iterable[Example],
    query: str,
    query_prompt: str | None,
    keywords: dict[str, Any],
) -> Results:
    """Each input's match with the query. `index` is its place in the input, from 0."""
    done = 0
    for chunk in chunks(examples):
        texts = single_texts(chunk)
        if isinstance(model, Reranker):
            matches = model(query, texts, **keywords)
        else:
            corpus = Corpus(model, texts, **keywords)
            matches = corpus.search(query, top_k=len(texts), prompt=query_prompt)
        for match in matches:
            found = {**vars(match), "index": done + match.index}
            del found["text"]
            yield chunk[match.index], found
        done += len(chunk)


def show_match(example: Example, result: Result, by_passage: bool | None) -> Lines:
    """A text that was searched passage by passage shows its best one."""
    passage = example.text[result["start"] : result["end"]]
    if passage == example.text and not by_passage:
        yield cells.score(result), cells.title(example)
    else:
        name = example.file.name if example.file else result["index"]
        yield cells.score(result), name, cells.place(result), passage


def best_first(found: Results, top_k: int | None) -> Results:
    def order(row: tuple[Example, Result]) -> float:
        return -float(row[1]["score"])

    if top_k is None:
        return sorted(found, key=order)
    check_count(top_k, "--top-k")
    return heapq.nsmallest(top_k, found, key=order)
