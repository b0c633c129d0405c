"""Vectors for a text, or for each of its tokens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from edgebert_runtime.encoder.pooling import pool
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import run_lazily
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.spec import Array, Floats
from edgebert_runtime.tasks.model import Model, Ran, Role, as_batch
from edgebert_runtime.tasks.prompts import chosen_prompt, role_prompt
from edgebert_runtime.tasks.tokens import token_windows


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
        windows: bool = True,
    ) -> Embedding:
        """One vector, pooled and normalised as the checkpoint states; by default the mean.

        A prompt goes before the text. `prompt=""` leaves out the checkpoint's default one. A
        `role`, "query" or "document", brings the checkpoint's prompt and length for that side of
        a search. A long text is pooled over all its tokens, unless `windows=False` cuts it.
        """
        return self.batch(
            [text], prompt=prompt, prompt_name=prompt_name, role=role, windows=windows
        )[0]

    def batch(
        self,
        texts: Iterable[str],
        *,
        prompt: str | None = None,
        prompt_name: str | None = None,
        role: Role | None = None,
        windows: bool = True,
    ) -> list[Embedding]:
        """Embed many texts. The results are in input order, and the same as one by one."""
        chosen = self._prompt(prompt, prompt_name, role)
        inputs = [(text, None) for text in as_batch(texts)]
        rows = partial(self.rows, prompt=chosen, role=role, windows=windows)
        return self.process(inputs, rows, self.decode)

    def rows(
        self,
        text: str,
        pair: None = None,
        *,
        prompt: str | None = None,
        role: Role | None = None,
        windows: bool = True,
    ) -> Iterator[tuple[Row, _Place]]:
        prompt, limit = self.head.usage.prompt if prompt is None else prompt, self._limit(role)
        frame, skipped = self.tokenizer.frame, self.unpooled_tokens(prompt)
        row = Row(*frame(self._prompted(prompt, text), max_length=limit))
        if not (windows and row.truncated):
            yield row, _Place(skipped, row.truncated)
            return
        before = self.tokenizer.ids(prompt)
        for window in self._windows(text, self.room(prompt=prompt, role=role), overlap=False):
            yield Row(*frame([*before, *window])), _Place(skipped, truncated=False)

    def decode(self, ran: Iterable[Ran]) -> Iterator[Embedding]:
        for _, _, outputs in ran:
            others = iter(outputs)
            first, (skipped, truncated) = next(others)
            states = chain([first], (output for output, _ in others))
            yield Embedding(pool(states, self.head, self._weights, skipped), truncated)

    def tokens(self, text: str, *, windows: bool = True) -> TokenEmbeddings:
        """Each token's state, with no prompt before the text."""
        encoding = self._encoding(text)
        if not (windows and encoding.truncated):
            (vectors,) = self._engine.run([Row(encoding.ids, encoding.type_ids)])
            return TokenEmbeddings(vectors, encoding.offsets, encoding.truncated)
        size = self.max_length - self.tokenizer.special_count(False)
        found = token_windows(self.tokenizer, text, size, None)
        rows = ((row, (kept, place)) for row, kept, place in found)
        states: list[Array] = []
        offsets = [(0, 0)] * self.tokenizer.prefix_length
        with self._engine.in_use() as run:
            for output, (kept, place) in run_lazily(run, rows, size):
                # The first window gives the special tokens before the text.
                states.append(output[place.start if states else 0 : place.stop].copy())
                offsets += [(token.start, token.end) for token in kept]
        after = output[place.stop :]
        offsets += [(0, 0)] * len(after)
        return TokenEmbeddings(np.concatenate([*states, after]), offsets, truncated=False)

    def fits(
        self,
        text: str,
        *,
        prompt: str | None = None,
        prompt_name: str | None = None,
        role: Role | None = None,
    ) -> bool:
        """Whether the model reads all of the text at once."""
        ids = self._prompted(self._prompt(prompt, prompt_name, role), text)
        return len(ids) + self.tokenizer.special_count(False) <= self._limit(role)

    def room(
        self, *, prompt: str | None = None, prompt_name: str | None = None, role: Role | None = None
    ) -> int:
        """How many of a text's tokens the model reads, after the prompt and the special ones."""
        taken = len(self.tokenizer.ids(self._prompt(prompt, prompt_name, role)))
        return self._limit(role) - self.tokenizer.special_count(False) - taken

    def _prompt(self, prompt: str | None, name: str | None, role: Role | None) -> str:
        head, limit = self.head, self._limit(role)
        if role and prompt is None and name is None:
            prompt = role_prompt(head, role)
        prompt = chosen_prompt(head, prompt, name)
        room = limit - self.tokenizer.special_count(False)
        if prompt != "" and len(self._leading(prompt)[1]) >= room:
            raise InputError(f"The prompt fills all {limit} tokens. Shorten it.")
        return prompt
