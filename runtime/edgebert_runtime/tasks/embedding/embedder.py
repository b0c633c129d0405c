"""Vectors for a text, or for each of its tokens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from edgebert_runtime.encoder.pooling import pool
from edgebert_runtime.engines.base import Row
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array, Floats
from edgebert_runtime.tasks.model import Model, Ran, Role, as_batch
from edgebert_runtime.tasks.prompts import chosen_prompt

# What checkpoints call their prompts for each side of a search.
_ROLE_PROMPTS = {"query": ("query",), "document": ("document", "passage", "corpus")}


@dataclass(frozen=True, eq=False)
class Embedding:
    """NumPy reads it as its `vector`, so `np.array(embed.batch(texts))` is a matrix."""

    vector: Floats
    truncated: bool

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.vector, dtype) if copy else np.asarray(self.vector, dtype)

    def __len__(self) -> int:
        return len(self.vector)


@dataclass(frozen=True, eq=False)
class TokenEmbeddings:
    """The last hidden state of each token. Special tokens have the offsets (0, 0)."""

    vectors: Floats
    offsets: list[tuple[int, int]]
    truncated: bool


class _Place(NamedTuple):
    skipped: int  # the row's first tokens, which pooling leaves out
    truncated: bool


class Embedder(Model):
    task = "embedding"

    @property
    def prompts(self) -> dict[str, str]:
        """The checkpoint's prompts, by the names that `prompt_name` takes."""
        return dict(self.head.usage.prompts)

    @property
    def similarity_fn_name(self) -> str:
        """What the checkpoint compares vectors by: "cosine", "dot", "euclidean" or "manhattan"."""
        return self.head.usage.similarity

    def __call__(
        self,
        text: str,
        *,
        prompt: str | None = None,
        prompt_name: str | None = None,
        role: Role | None = None,
    ) -> Embedding:
        """One vector, pooled and normalised as the checkpoint states; by default the mean.

        A prompt goes before the text. `prompt=""` leaves out the checkpoint's default one. A
        `role`, "query" or "document", brings the checkpoint's prompt and length for that side of
        a search.
        """
        return self.batch([text], prompt=prompt, prompt_name=prompt_name, role=role)[0]

    def batch(
        self,
        texts: Iterable[str],
        *,
        prompt: str | None = None,
        prompt_name: str | None = None,
        role: Role | None = None,
    ) -> list[Embedding]:
        """Embed many texts. The results are in input order, and the same as one by one."""
        chosen = self._prompt(prompt, prompt_name, role)
        inputs = [(text, None) for text in as_batch(texts)]
        return self.process(inputs, partial(self.rows, prompt=chosen, role=role), self.decode)

    def rows(
        self, text: str, pair: None = None, *, prompt: str | None = None, role: Role | None = None
    ) -> Iterator[tuple[Row, _Place]]:
        prompt = self.head.usage.prompt if prompt is None else prompt
        row = Row(*self.tokenizer.frame(self._prompted(prompt, text), max_length=self._limit(role)))
        yield row, _Place(self.unpooled_tokens(prompt), row.truncated)

    def decode(self, ran: Iterable[Ran]) -> Iterator[Embedding]:
        for _, _, outputs in ran:
            ((states, place),) = outputs
            yield Embedding(pool(states, self.head, self._weights, place.skipped), place.truncated)

    def tokens(self, text: str) -> TokenEmbeddings:
        """Each token's state, with no prompt before the text."""
        encoding = self._encoding(text)
        with self._engine.in_use() as run:
            (vectors,) = run([Row(encoding.ids, encoding.type_ids)])
        return TokenEmbeddings(vectors, encoding.offsets, encoding.truncated)

    def room(
        self, *, prompt: str | None = None, prompt_name: str | None = None, role: Role | None = None
    ) -> int:
        """How many of a text's tokens the model reads, after the prompt and the special ones."""
        taken = len(self.tokenizer.ids(self._prompt(prompt, prompt_name, role)))
        return self._limit(role) - self.tokenizer.special_count(False) - taken

    def _prompt(self, prompt: str | None, name: str | None, role: Role | None) -> str:
        head, limit = self.head, self._limit(role)
        if role and prompt is None and name is None:
            # Never the default prompt, which is often the other side's.
            prompt = next(filter(None, map(head.usage.prompts.get, _ROLE_PROMPTS[role])), "")
        prompt = chosen_prompt(head, prompt, name)
        room = limit - self.tokenizer.special_count(False)
        if prompt != "" and len(self._leading(prompt)[1]) >= room:
            raise InputError(f"The prompt fills all {limit} tokens. Shorten it.")
        return prompt
