"""LangChain's embeddings."""

from typing import Any

from langchain_core.embeddings import Embeddings

from edgebert.compat.embedder import Embedder
from edgebert_runtime.format.modelfile import ModelSource


class EdgeBertEmbeddings(Embeddings):
    """The prompts are by default the checkpoint's. Other keywords are `Embedder`'s."""

    def __init__(
        self,
        model: ModelSource,
        *,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        **options: Any,
    ) -> None:
        self.embedder = Embedder(model, **options)
        self.query_prompt, self.document_prompt = query_prompt, document_prompt

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # Long texts are cut as by sentence-transformers, so that a store stays consistent.
        found = self.embedder.batch(
            texts, prompt=self.document_prompt, role="document", windows=False
        )
        return [embedding.vector.tolist() for embedding in found]

    def embed_query(self, text: str) -> list[float]:
        embedding = self.embedder(text, prompt=self.query_prompt, role="query", windows=False)
        vector: list[float] = embedding.vector.tolist()
        return vector
