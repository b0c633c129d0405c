"""Put a BERT-family model inside an app.

    import edgebert

    classify = edgebert.Classifier("sentiment.ebert")
    classify("Loved it.").label

Each name loads on first use, so importing this package costs next to nothing.
"""

from edgebert_runtime.errors import (
    CheckpointError,
    DeviceError,
    EdgeBertError,
    InputError,
    MissingExtraError,
    ModelFileError,
    VerificationError,
)
from edgebert_runtime.version import __version__

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from edgebert._conversion import convert
    from edgebert._export import export
    from edgebert._fitting import fit
    from edgebert._loading import load
    from edgebert._training import distill, train
    from edgebert.compat.embedder import Embedder
    from edgebert.compat.pipelines import pipeline
    from edgebert.compat.reranker import Reranker
    from edgebert_runtime.engines.selection import PassedOver
    from edgebert_runtime.tasks.answering.answerer import Answer, Answerer, Span
    from edgebert_runtime.tasks.chooser import Choice, Chooser
    from edgebert_runtime.tasks.classifier import Classifier, Prediction
    from edgebert_runtime.tasks.embedding.corpus import Corpus
    from edgebert_runtime.tasks.embedding.embedder import Embedding, TokenEmbeddings
    from edgebert_runtime.tasks.fill_mask.mask_filler import Mask, MaskFiller, Suggestion
    from edgebert_runtime.tasks.ranking import Match
    from edgebert_runtime.tasks.tagging.entities import Entity
    from edgebert_runtime.tasks.tagging.redactor import Redactor
    from edgebert_runtime.tasks.tagging.tagger import Tagger
    from edgebert_runtime.tasks.zero_shot import ZeroShot
    from edgebert_runtime.tokenizer import Encoding, Tokenizer

_HOMES = {
    "convert": "edgebert._conversion",
    "distill": "edgebert._training",
    "fit": "edgebert._fitting",
    "train": "edgebert._training",
    "export": "edgebert._export",
    "pipeline": "edgebert.compat.pipelines",
    "Classifier": "edgebert_runtime.tasks.classifier",
    "Prediction": "edgebert_runtime.tasks.classifier",
    "Embedder": "edgebert.compat.embedder",
    "Embedding": "edgebert_runtime.tasks.embedding.embedder",
    "TokenEmbeddings": "edgebert_runtime.tasks.embedding.embedder",
    "PassedOver": "edgebert_runtime.engines.selection",
    "Entity": "edgebert_runtime.tasks.tagging.entities",
    "load": "edgebert._loading",
    "Tagger": "edgebert_runtime.tasks.tagging.tagger",
    "Redactor": "edgebert_runtime.tasks.tagging.redactor",
    "Answer": "edgebert_runtime.tasks.answering.answerer",
    "Answerer": "edgebert_runtime.tasks.answering.answerer",
    "Span": "edgebert_runtime.tasks.answering.answerer",
    "Choice": "edgebert_runtime.tasks.chooser",
    "Chooser": "edgebert_runtime.tasks.chooser",
    "Corpus": "edgebert_runtime.tasks.embedding.corpus",
    "Mask": "edgebert_runtime.tasks.fill_mask.mask_filler",
    "MaskFiller": "edgebert_runtime.tasks.fill_mask.mask_filler",
    "Suggestion": "edgebert_runtime.tasks.fill_mask.mask_filler",
    "Match": "edgebert_runtime.tasks.ranking",
    "Reranker": "edgebert.compat.reranker",
    "ZeroShot": "edgebert_runtime.tasks.zero_shot",
    "Encoding": "edgebert_runtime.tokenizer",
    "Tokenizer": "edgebert_runtime.tokenizer",
}

__all__ = [
    "Answer",
    "Answerer",
    "CheckpointError",
    "Choice",
    "Chooser",
    "Classifier",
    "Corpus",
    "DeviceError",
    "EdgeBertError",
    "Embedder",
    "Embedding",
    "Encoding",
    "Entity",
    "InputError",
    "Mask",
    "MaskFiller",
    "Match",
    "MissingExtraError",
    "ModelFileError",
    "PassedOver",
    "Prediction",
    "Redactor",
    "Reranker",
    "Span",
    "Suggestion",
    "Tagger",
    "TokenEmbeddings",
    "Tokenizer",
    "VerificationError",
    "ZeroShot",
    "__version__",
    "convert",
    "distill",
    "export",
    "fit",
    "load",
    "pipeline",
    "train",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'edgebert' has no attribute {name!r}")
        globals()[name] = value = getattr(__import__(_HOMES[name], fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__
