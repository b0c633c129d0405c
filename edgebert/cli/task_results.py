"""What `run` gives for each input, as plain values."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from edgebert.cli.task_flags import Runner
from edgebert_converters.data import Example
from edgebert_converters.data.chunking import chunks, pair_of, single_texts
from edgebert_runtime.errors import InputError
from edgebert_runtime.tasks.answering.answerer import Answerer
from edgebert_runtime.tasks.chooser import Chooser
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.embedding.corpus import Corpus
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.fill_mask.mask_filler import MaskFiller
from edgebert_runtime.tasks.fill_mask.masks import find_masks
from edgebert_runtime.tasks.model import check_count
from edgebert_runtime.tasks.reranker import Reranker
from edgebert_runtime.tasks.tagging.tagger import Tagger

Result = dict[str, Any]
Results = Iterable[tuple[Example, Result]]


def results(
    model: Runner, examples: Iterable[Example], context: str | None, keywords: dict[str, Any]
) -> Results:
    """`context` is the one that all questions share, if they do."""
    for chunk in chunks(examples):
        yield from zip(chunk, _results(model, chunk, context, keywords), strict=True)


def ranking(
    model: Embedder | Reranker,
    examples: Iterable[Example],
    query: str,
    query_prompt: str | None,
    top_k: int | None,
    keywords: dict[str, Any],
) -> Results:
    """All the inputs, or the top k, best first. `index` is the place in the input, from 0."""

    def scored() -> Iterator[tuple[Example, Result]]:
        done = 0
        for chunk in chunks(examples):
            texts = single_texts(chunk)
            if isinstance(model, Reranker):
                matches = model(query, texts)
            else:
                corpus = Corpus(model, texts, **keywords)
                matches = corpus.search(query, top_k=len(texts), prompt=query_prompt)
            for match in matches:
                found = {"score": match.score, "truncated": match.truncated}
                yield chunk[match.index], {"index": done + match.index, **found}
            done += len(chunk)

    def order(row: tuple[Example, Result]) -> float:
        return -float(row[1]["score"])

    if top_k is None:
        return sorted(scored(), key=order)
    check_count(top_k, "--top-k")
    return heapq.nsmallest(top_k, scored(), key=order)


def _results(
    model: Runner, chunk: list[Example], context: str | None, keywords: dict[str, Any]
) -> list[Result]:
    texts, pairs = [example.text for example in chunk], [example.pair for example in chunk]
    if isinstance(model, Classifier):
        return list(map(vars, model.batch(texts, pairs=pairs, **keywords)))
    if isinstance(model, Answerer):
        contexts = [_context(example, context) for example in chunk]
        answers = map(asdict, model.batch(texts, contexts, **keywords))
        return [{"answer": answer.pop("text"), **answer} for answer in answers]
    if isinstance(model, Reranker):
        if None in pairs:
            raise InputError("A reranker needs a --query, or a file of queries and passages.")
        scored = model.batch(texts, ([pair_of(example)] for example in chunk))
        return [{"score": match.score, "truncated": match.truncated} for (match,) in scored]
    texts = single_texts(chunk)
    if isinstance(model, Chooser):
        return list(map(vars, model.batch(texts, (example.options or () for example in chunk))))
    if isinstance(model, MaskFiller):
        for example in chunk:
            if example.line and not find_masks(example.text, model.tokenizer):
                raise InputError(f"Line {example.line} has no mask. Write [MASK] for the word.")
        return [{"masks": list(map(asdict, masks))} for masks in model.batch(texts, **keywords)]
    if isinstance(model, Embedder):
        embedded = model.batch(texts, **keywords)
        return [{**vars(found), "vector": found.vector.tolist()} for found in embedded]
    if isinstance(model, Tagger):
        return [{"entities": list(map(vars, found))} for found in model.batch(texts, **keywords)]
    if "labels" not in keywords:
        raise InputError("Zero-shot needs labels to choose from. Give --labels A,B.")
    return list(map(vars, model.batch(texts, **keywords)))


def _context(example: Example, shared: str | None) -> str:
    if shared is not None and example.pair is not None:
        raise InputError("There are two contexts. Give one, or name only the --text-column.")
    context = example.pair if shared is None else shared
    if context is None:
        raise InputError(
            "A question needs a context. Give --context or --context-file, or a file with the "
            "columns 'question' and 'context'."
        )
    return context
