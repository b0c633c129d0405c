"""Vectors for a text, or for each of its tokens."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgebert_runtime.encoder.pooling import pool
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import run_lazily
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Floats
from edgebert_runtime.tasks.model import Model, as_batch, kept_weights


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


class Embedder(Model):
    task = "embedding"

    def _prepare(self, file: ModelFile) -> None:
        self._dense = kept_weights(file, "head.dense")

    @property
    def prompts(self) -> dict[str, str]:
        """The checkpoint's prompts, by the names that `prompt_name` takes."""
        return dict(self._spec.head.prompts)

    @property
    def similarity(self) -> str:
        """What the checkpoint compares vectors by: "cosine", "dot", "euclidean" or "manhattan"."""
        return self._spec.head.similarity

    def __call__(
        self, text: str, *, prompt: str | None = None, prompt_name: str | None = None
    ) -> Embedding:
        """One vector, pooled and normalised as the checkpoint states; by default the mean.

        A prompt goes before the text. `prompt=""` leaves out the checkpoint's default one.
        """
        return self.batch([text], prompt=prompt, prompt_name=prompt_name)[0]

    def batch(
        self, texts: Iterable[str], *, prompt: str | None = None, prompt_name: str | None = None
    ) -> list[Embedding]:
        """Embed many texts. The results are in input order, and the same as one by one."""
        head, prefix = self._spec.head, self._prompt(prompt, prompt_name)
        skipped = 0
        if prefix and not head.include_prompt:
            skipped = self.tokenizer.prefix_length + len(self.tokenizer.ids(prefix))
        rows = (self._row(prefix, text) for text in as_batch(texts))

        def vectors(states: Array) -> Array:
            vector: Array = pool(states[None], head, self._dense, min(skipped, len(states) - 1))[0]
            return vector

        with self._engine.in_use() as run:
            pooled = run_lazily(run, ((row, row.truncated) for row in rows), reduce=vectors)
            return [Embedding(vector, truncated) for vector, truncated in pooled]

    def tokens(self, text: str) -> TokenEmbeddings:
        """Each token's state, with no prompt before the text."""
        encoding = self.tokenizer.encode(self._leading(text)[0], max_length=self.max_length)
        with self._engine.in_use() as run:
            (vectors,) = run([Row(encoding.ids, encoding.type_ids)])
        return TokenEmbeddings(vectors, encoding.offsets, encoding.truncated)

    def room(self, *, prompt: str | None = None, prompt_name: str | None = None) -> int:
        """How many of a text's tokens the model reads, after the prompt and the special ones."""
        taken = len(self.tokenizer.ids(self._prompt(prompt, prompt_name)))
        return self.max_length - self.tokenizer.special_count(False) - taken

    def _row(self, prefix: str, text: str) -> Row:
        start, ids = self._leading(text)
        if prefix:  # tokenized together, as the prompt's last space may belong to the first word
            ids = self.tokenizer.ids(prefix + start)
        return Row(*self.tokenizer.frame(ids, max_length=self.max_length))

    def _prompt(self, prompt: str | None, name: str | None) -> str:
        head = self._spec.head
        if prompt is None:
            name = head.default_prompt if name is None else name
            if name not in (None, *head.prompts):
                known = ", ".join(map(repr, head.prompts)) or "none"
                raise InputError(
                    f"This model has no prompt of that name. It has {known}. "
                    "You can also give a prompt's own text."
                )
            prompt = "" if name is None else head.prompts[name]
        elif name is not None:
            raise InputError("Give a prompt or a prompt's name, not both.")
        room = self.max_length - self.tokenizer.special_count(False)
        if prompt != "" and len(self._leading(prompt)[1]) >= room:
            raise InputError(f"The prompt fills all {self.max_length} tokens. Shorten it.")
        return prompt
