"""Search by meaning, over texts that are embedded once."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Floats
from edgebert_runtime.tasks.embedding.embedder import Embedder, Embedding
from edgebert_runtime.tasks.embedding.similarity import comparable, nearness
from edgebert_runtime.tasks.model import as_batch, check_count
from edgebert_runtime.tasks.ranking import Match, best_first
from edgebert_runtime.tasks.reranker import Reranker
from edgebert_runtime.text.passages import passages
from edgebert_runtime.text.sentences import Place
from edgebert_runtime.text.windows import check_text

# Saved vectors have a row for each passage, so the cutting must not change between releases.
PASSAGE_TOKENS = 64
FEWEST_TO_RERANK = 20
_TEXTS_AT_ONCE = 4096


class Corpus:
    """Texts and their `vectors`. A match's score is the embedder's `similarity_fn_name`.

    A text that is too long for the embedder is searched passage by passage, and `vectors` has a
    row for each. `windows=True` splits every text so, and `windows=False` cuts long ones.
    Without `prompt` or `prompt_name`, texts and queries get the checkpoint's prompts for
    documents and for queries. `vectors` takes those of an earlier corpus of the same texts.
    """

    def __init__(
        self,
        embedder: Embedder,
        texts: Iterable[str],
        *,
        prompt: str | None = None,
        prompt_name: str | None = None,
        vectors: ArrayLike | None = None,
        windows: bool | None = None,
    ) -> None:
        if not isinstance(embedder, Embedder):
            raise InputError(f"A corpus needs an Embedder, not {type(embedder).__name__}.")
        self._embed = embedder
        self.texts = tuple(as_batch(texts))
        how: dict[str, Any] = {"prompt": prompt, "prompt_name": prompt_name, "role": "document"}
        # A passage on its own may take a token or two more than it does in its text.
        size = min(PASSAGE_TOKENS, max(embedder.room(**how) - 2, 1))

        def places(text: str) -> list[Place]:
            check_text(text)
            splits = not embedder.fits(text, **how) if windows is None else windows
            return passages(embedder.tokenizer, text, size) if splits else [(0, len(text))]

        self._passages = list(map(places, self.texts))
        *firsts, count = accumulate(map(len, self._passages), initial=0)
        self._first_rows = np.array(firsts, np.int64)
        cut = zip(self.texts, self._passages, strict=True)
        rows = (text[start:end] for text, own in cut for start, end in own)
        self._windows = windows is not False
        self.vectors: Floats = np.empty((count, len(embedder(""))), np.float32)
        self._truncated = [False] * count
        if vectors is not None:
            self._restore(vectors)
            return
        for start in range(0, count, _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            embedded = embedder.batch(islice(rows, _TEXTS_AT_ONCE), windows=self._windows, **how)
            self.vectors[part] = comparable(np.array(embedded), embedder.similarity_fn_name)
            self._truncated[part] = [embedding.truncated for embedding in embedded]

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def truncated_count(self) -> int:
        """How many texts, or passages, were too long to read whole. 0 for restored vectors."""
        return sum(self._truncated)

    def search(
        self,
        query: str,
        *,
        top_k: int = 10,
        prompt: str | None = None,
        prompt_name: str | None = None,
        rerank: Reranker | None = None,
    ) -> list[Match]:
        """The nearest texts, best first. `truncated` tells that the text or the query was cut.

        `rerank` reads the nearest 20, or twice `top_k`, and the order and scores are then its own.
        """
        prompts = {"prompt": prompt, "prompt_name": prompt_name}
        return self.batch([query], top_k=top_k, rerank=rerank, **prompts)[0]

    def batch(
        self,
        queries: Iterable[str],
        *,
        top_k: int = 10,
        prompt: str | None = None,
        prompt_name: str | None = None,
        rerank: Reranker | None = None,
    ) -> list[list[Match]]:
        """Search for many queries. The results are in input order, and the same as one by one."""
        check_count(top_k, "top_k")
        if not isinstance(rerank, Reranker | None):
            raise InputError(
                f"rerank must be a Reranker, not {type(rerank).__name__}. "
                "Open its file with edgebert.Reranker."
            )
        listed = as_batch(queries)
        embedded = self._embed.batch(
            listed, prompt=prompt, prompt_name=prompt_name, role="query", windows=self._windows
        )
        if rerank is None:
            return [self._nearest(query, top_k) for query in embedded]
        nearest = [self._nearest(query, max(FEWEST_TO_RERANK, 2 * top_k)) for query in embedded]
        read = ([match.text[match.start : match.end] for match in found] for found in nearest)
        return [
            [_rescored(found[match.index], match) for match in order]
            for found, order in zip(nearest, rerank.batch(listed, read, top_k=top_k), strict=True)
        ]

    def _nearest(self, query: Embedding, count: int) -> list[Match]:
        similarity = self._embed.similarity_fn_name
        scores = nearness(self.vectors, comparable(query.vector, similarity), similarity)
        is_split = len(scores) > len(self.texts)
        best = np.maximum.reduceat(scores, self._first_rows) if is_split else scores
        matches = []
        for index in best_first(best, count):
            text, first, places = self.texts[index], self._first_rows[index], self._passages[index]
            row = first + scores[first : first + len(places)].argmax()
            place = places[row - first]
            truncated = query.truncated or self._truncated[row]
            matches.append(Match(index, text, best.item(index), truncated, *place))
        return matches

    def _restore(self, vectors: ArrayLike) -> None:
        given, similarity = np.asarray(vectors), self._embed.similarity_fn_name
        if given.shape != self.vectors.shape or given.dtype.kind != "f":
            raise InputError(
                f"vectors must be floats of the shape {self.vectors.shape}: a row for each text, "
                "or for each passage of a text that is split. Leave them out to embed the texts "
                "again, or give the windows= that made them, which before edgebert 0.3 was False "
                "by default."
            )
        if not np.isfinite(given).all():
            raise InputError(
                "vectors holds NaN or infinity. Leave it out to embed the texts again."
            )
        self.vectors[:] = comparable(given.astype(np.float32, copy=False), similarity)


def _rescored(found: Match, reranked: Match) -> Match:
    return replace(found, score=reranked.score, truncated=found.truncated or reranked.truncated)
