"""Open a model file with the class that fits its task."""

from collections.abc import Sequence

from edgebert_runtime.cache import CacheDir
from edgebert_runtime.format.modelfile import ModelFile, ModelSource
from edgebert_runtime.tasks.answering.answerer import Answerer
from edgebert_runtime.tasks.chooser import Chooser
from edgebert_runtime.tasks.classifier import Classifier
from edgebert_runtime.tasks.embedding.embedder import Embedder
from edgebert_runtime.tasks.fill_mask.mask_filler import MaskFiller
from edgebert_runtime.tasks.model import read_for_loading
from edgebert_runtime.tasks.reranker import Reranker
from edgebert_runtime.tasks.tagging.tagger import Tagger

AnyModel = Classifier | Tagger | Embedder | Reranker | Answerer | MaskFiller | Chooser
_CLASSES: tuple[type[AnyModel], ...] = (Classifier, Tagger, Embedder, Answerer, MaskFiller, Chooser)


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
    head = file.spec.head
    fitting = Reranker if head.reranks else next(one for one in _CLASSES if one.task == head.task)
    return fitting(file, device=device, engine=engine, threads=threads, cache_dir=cache_dir)
