"""Open a model file with the class that fits its task."""

from collections.abc import Sequence
from importlib import import_module

from edgebert_runtime.cache import CacheDir
from edgebert_runtime.format.modelfile import ModelFile, ModelSource
from edgebert_runtime.format.spec import Head
from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tasks.model import Model, read_for_loading


def load(
    model: ModelSource | ModelFile,
    *,
    device: str | Sequence[str] = "cpu",
    engine: str = "auto",
    threads: int | None = None,
    cache_dir: CacheDir = None,
) -> Model:
    """A model of the class that fits the file's task."""
    file = read_for_loading(model)
    kind = class_of(file.spec.head)
    return kind(file, device=device, engine=engine, threads=threads, cache_dir=cache_dir)


def task_of(head: Head) -> str:
    return "reranking" if head.reranks else head.task


def class_of(head: Head) -> type[Model]:
    """Only this one is imported. All together would add a tenth to an app's start."""
    runner = "reranker.Reranker" if head.reranks else TASKS[head.task].runner
    module, _, name = runner.rpartition(".")
    kind: type[Model] = getattr(import_module(f"{__package__}.{module}"), name)
    return kind
