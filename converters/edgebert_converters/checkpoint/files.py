"""The names of a checkpoint's files. Light, so that it can be read without the extra."""

import os
from pathlib import Path

from edgebert_runtime.tokenizer import TOKENIZER_FILES

SMALL_FILES = [
    "config.json",
    "bert_config.json",
    "README.md",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "*Pooling/config.json",
    "*Dense/config.json",
    *TOKENIZER_FILES,
]
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_FURTHER_WEIGHTS = ("*.safetensors", "pytorch_model*.bin", "*Dense/*")


def checkpoint_files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that loading a folder may read. A Hub name or a model file has none."""
    folder = Path(os.path.expanduser(source))
    patterns = (*SMALL_FILES, *WEIGHT_FILES, *_FURTHER_WEIGHTS) if os.path.isdir(folder) else ()
    return [file for pattern in patterns for file in folder.glob(pattern)]
