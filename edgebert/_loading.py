"""`edgebert.load`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import edgebert
from edgebert_runtime.cache import CacheDir
from edgebert_runtime.format.modelfile import ModelFile, ModelSource
from edgebert_runtime.tasks.loading import class_of
from edgebert_runtime.tasks.model import Model, read_for_loading

if TYPE_CHECKING:
    from edgebert import Answerer, Chooser, Classifier, Embedder, MaskFiller, Reranker, Tagger

    AnyModel = Classifier | Tagger | Embedder | Reranker | Answerer | MaskFiller | Chooser
else:
    AnyModel = Model


def load(
    model: ModelSource | ModelFile,
    *,
    device: str | Sequence[str] = "cpu",
    engine: str = "auto",
    threads: int | None = None,
    cache_dir: CacheDir = None,
) -> AnyModel:
    """A model of the class that fits the file's task."""
    file = read_for_loading(model)
    own = class_of(file.spec.head)
    # The public class of that name may be a subclass, with another library's calls.
    kind = cast(type[AnyModel], getattr(edgebert, own.__name__, own))
    return kind(file, device=device, engine=engine, threads=threads, cache_dir=cache_dir)
