"""Answer to the module names in pickles that a released version wrote."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "answerer": "tasks.answering.answerer",
    "chooser": "tasks.chooser",
    "classifier": "tasks.classifier",
    "corpus": "tasks.embedding.corpus",
    "embedder": "tasks.embedding.embedder",
    "entities": "tasks.tagging.entities",
    "mask_filler": "tasks.fill_mask.mask_filler",
    "model": "tasks.model",
    "ranking": "tasks.ranking",
    "reranker": "tasks.reranker",
    "tagger": "tasks.tagging.tagger",
    "zero_shot": "tasks.zero_shot",
}


class MovedModules:
    """An importer, which Python asks only for modules that it did not find."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != __package__ or module not in _MOVED:
            return None
        return ModuleSpec(name, self, origin=f"{package}.{_MOVED[module]}")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = __import__(str(module.__spec__.origin), fromlist=["_"])
