"""A Chroma embedding function, which a saved collection can make again by itself."""

import functools
import json
import os
from typing import Any, Self

from chromadb.api.types import Documents, EmbeddingFunction, Embeddings, Space
from chromadb.utils.embedding_functions import register_embedding_function

from edgebert_runtime.errors import InputError, ModelFileError
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.model import Role, read_for_loading

_SPACES: dict[str, Space] = {"cosine": "cosine", "dot": "ip"}


class EdgeBertEmbeddingFunction(EmbeddingFunction[Documents]):
    """The prompts are by default the checkpoint's. Other keywords are `Embedder`'s.

    A collection keeps the file's path and hash, and all the keywords.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(model, str | os.PathLike):
            raise InputError("A collection finds its model again by the path. Give a path.")
        self._config: dict[str, Any] = {
            "model": os.path.abspath(model),
            "hash": read_for_loading(model).manifest["hash"],
            "query_prompt": query_prompt,
            "document_prompt": document_prompt,
            "options": json.dumps(options, default=os.fspath, sort_keys=True),
        }
        self._loaded: Embedder | None = None
        self._embedder()  # a wrong file is refused now

    def __call__(self, input: Documents) -> Embeddings:
        return self._embed(input, "document")

    def embed_query(self, input: Documents) -> Embeddings:
        return self._embed(input, "query")

    def default_space(self) -> Space:
        return _SPACES.get(self._embedder().similarity_fn_name, "l2")

    @staticmethod
    def name() -> str:
        return "edgebert"

    def get_config(self) -> dict[str, Any]:
        return dict(self._config)

    @classmethod
    def build_from_config(cls, config: dict[str, Any]) -> Self:
        """Loads nothing, so that a collection whose model has moved can still be opened."""
        function = object.__new__(cls)
        function._config, function._loaded = dict(config), None
        return function

    def _embed(self, texts: Documents, role: Role) -> Embeddings:
        # Long texts are cut as by sentence-transformers, so that a collection stays consistent.
        prompt = self._config[f"{role}_prompt"]
        found = self._embedder().batch(texts, prompt=prompt, role=role, windows=False)
        return [embedding.vector for embedding in found]

    def _embedder(self) -> Embedder:
        if self._loaded is None:
            self._loaded = _load(*(self._config[key] for key in ("model", "hash", "options")))
        return self._loaded


@functools.lru_cache(maxsize=4)  # Chroma builds the function anew for each add and each query
def _load(path: str, identity: str, options: str) -> Embedder:
    file = read_for_loading(path)
    if file.manifest["hash"] != identity:
        raise ModelFileError(
            f"{path} is no longer the file that made this collection's vectors. Put that one "
            "back, or embed the texts again into a new collection."
        )
    return Embedder(file, **json.loads(options))


register_embedding_function(EdgeBertEmbeddingFunction)
