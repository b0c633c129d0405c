"""A scikit-learn transformer, from texts to their vectors."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from edgebert.compat.embedder import Embedder
from edgebert_runtime.errors import InputError, ModelFileError
from edgebert_runtime.format.spec import Array, Floats


class TextEmbedder(TransformerMixin, BaseEstimator):
    """Takes a list of texts or one column of them, and learns nothing.

    A pickle holds the path as it was given, and once fitted, accepts no other model there.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        prompt: str | None = None,
        device: str | Sequence[str] = "cpu",
        engine: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.model, self.prompt = model, prompt
        self.device, self.engine, self.threads = device, engine, threads

    def fit(self, X: Any, y: object = None) -> Self:
        self.__dict__.pop("model_hash_", None)
        self.__dict__.pop("_loaded", None)
        self.model_hash_: str = self._embedder().info["hash"]
        return self

    def transform(self, X: Any) -> Floats:
        if getattr(X, "ndim", 1) == 2:  # a DataFrame would be read as its columns' names
            if X.shape[1] != 1:
                raise InputError(f"There are {X.shape[1]} columns. Give the one with the texts.")
            X = np.asarray(X)[:, 0]
        if isinstance(X, str):
            raise InputError("Give a list of texts, even of one.")
        return self._embedder().encode(X, prompt=self.prompt)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        size = self._embedder().get_embedding_dimension()
        return np.array([f"textembedder{at}" for at in range(size)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_loaded"}

    def _embedder(self) -> Embedder:
        options: dict[str, Any] = {
            key: getattr(self, key) for key in ("device", "engine", "threads")
        }
        loaded: tuple[object, Embedder] | None = vars(self).get("_loaded")
        if loaded is None or loaded[0] != (self.model, options):  # set_params may have changed it
            embedder = Embedder(self.model, **options)
            if vars(self).get("model_hash_") not in (None, embedder.info["hash"]):
                raise ModelFileError(
                    f"{self.model} is not the model that this was fitted with. Put that one back, "
                    "or fit again."
                )
            self._loaded = loaded = (self.model, options), embedder
        return loaded[1]
