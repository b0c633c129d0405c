"""Search by meaning, over texts that are embedded once."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Floats
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.model import as_batch, check_count
from edgebert_runtime.tasks.ranking import Match, ranked

_TEXTS_AT_ONCE = 4096
# What checkpoints call their prompts for each side of a search.
_QUERY_PROMPTS = ("query",)
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")


class Corpus:
    """Texts and their `vectors`, which have length 1. A match's score is the cosine.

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
    ) -> None:
        if not isinstance(embedder, Embedder):
            raise InputError(f"A corpus needs an Embedder, not {type(embedder).__name__}.")
        self._embed = embedder
        self.texts = tuple(as_batch(texts))
        self.vectors: Floats = np.empty((len(self.texts), len(embedder(""))), np.float32)
        self._truncated = [False] * len(self.texts)
        if vectors is not None:
            self._restore(vectors)
            return
        name = self._prompt_name(prompt, prompt_name, _DOCUMENT_PROMPTS)
        for start in range(0, len(self.texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            embedded = embedder.batch(self.texts[part], prompt=prompt, prompt_name=name)
            self.vectors[part] = unit_length(np.array(embedded))
            self._truncated[part] = [embedding.truncated for embedding in embedded]

    def __len__(self) -> int:
        return len(self.texts)

    def search(
        self,
        query: str,
        *,
        top_k: int = 10,
        prompt: str | None = None,
        prompt_name: str | None = None,
    ) -> list[Match]:
        """The nearest texts, best first. `truncated` tells that the text or the query was cut."""
        return self.batch([query], top_k=top_k, prompt=prompt, prompt_name=prompt_name)[0]

    def batch(
        self,
        queries: Iterable[str],
        *,
        top_k: int = 10,
        prompt: str | None = None,
        prompt_name: str | None = None,
    ) -> list[list[Match]]:
        """Search for many queries. The results are in input order, and the same as one by one."""
        check_count(top_k, "top_k")
        name = self._prompt_name(prompt, prompt_name, _QUERY_PROMPTS)
        return [
            ranked(
                self.texts,
                self.vectors @ unit_length(query.vector),
                [True] * len(self) if query.truncated else self._truncated,
                top_k,
            )
            for query in self._embed.batch(queries, prompt=prompt, prompt_name=name)
        ]

    def _prompt_name(
        self, prompt: str | None, name: str | None, usual: Iterable[str]
    ) -> str | None:
        if prompt is None and name is None:
            return next(filter(self._embed.prompts.get, usual), None)
        return name

    def _restore(self, vectors: ArrayLike) -> None:
        given = np.asarray(vectors)
        if given.shape != self.vectors.shape or given.dtype.kind != "f":
            raise InputError(
                f"vectors must be floats of the shape {self.vectors.shape}, a row for each text. "
                "Leave them out to embed the texts again."
            )
        if not np.isfinite(given).all():
            raise InputError(
                "vectors holds NaN or infinity. Leave it out to embed the texts again."
            )
        self.vectors[:] = unit_length(given.astype(np.float32, copy=False))
