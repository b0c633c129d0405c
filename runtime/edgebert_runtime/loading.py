"""Open a model file with the class that fits its task."""

from collections.abc import Sequence

from edgebert_runtime.cache import CacheDir
from edgebert_runtime.classifier import Classifier
from edgebert_runtime.embedder import Embedder
from edgebert_runtime.model import read_for_loading
from edgebert_runtime.modelfile import ModelFile, ModelSource
from edgebert_runtime.tagger import Tagger

AnyModel = Classifier | Tagger | Embedder
_CLASSES: tuple[type[AnyModel], ...] = (Classifier, Tagger, Embedder)


def load(
    model: ModelSource | ModelFile,
    *,
    device: str | Sequence[str] = "cpu",
    engine: str = "auto",
    threads: int | None = None,
    cache_dir: CacheDir = None,
) -> AnyModel:
    """A Classifier, Tagger or Embedder, whichever the file holds."""
    file = read_for_loading(model)
    fitting = next(kind for kind in _CLASSES if kind.task == file.spec.head.task)
    return fitting(file, device=device, engine=engine, threads=threads, cache_dir=cache_dir)
