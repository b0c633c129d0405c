"""The names of a checkpoint's files. Light, so that it can be read without the extra."""

import os
import re
from pathlib import Path

from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.tokenizer import TOKENIZER_FILES

ADAPTER_CONFIG = "adapter_config.json"
SETFIT_CONFIG, SETFIT_HEAD = "config_setfit.json", "model_head.pkl"
MODEL_CONFIGS = ("config.json", "bert_config.json")
MODEL_SETTINGS = "config_sentence_transformers.json"
# The first that is present counts. Early releases named it after the family.
SENTENCE_CONFIGS = tuple(
    f"sentence_{family}_config.json"
    for family in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta")
)
SMALL_FILES = [
    *MODEL_CONFIGS,
    "README.md",
    "modules.json",
    *SENTENCE_CONFIGS,
    MODEL_SETTINGS,
    "*Pooling/config.json",
    "*Dense/config.json",
    "*Normalize/config.json",
    ADAPTER_CONFIG,
    SETFIT_CONFIG,
    SETFIT_HEAD,
    *TOKENIZER_FILES,
]
WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_FURTHER = ("*.safetensors", "pytorch_model*.bin", "*Dense/*", "*Transformer/*", *ADAPTER_WEIGHTS)
# The few models with no owner have no dot, so `sst2.ebrt` is a mistyped file.
_HUB_NAME = re.compile(r"[\w-]+|\w[\w.-]*/[\w.-]+")


def check_source(name: str) -> None:
    """Refuse what is neither here nor shaped like a Hub name, without sending it to the Hub."""
    if not (os.path.exists(os.path.expanduser(name)) or _HUB_NAME.fullmatch(name)):
        raise CheckpointError(
            f"Cannot get {name}: there is no such file or folder, and it is not a Hub name like "
            "owner/model."
        )


def checkpoint_files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that loading a folder may read. A Hub name or a model file has none."""
    folder = Path(os.path.expanduser(source))
    patterns = (*SMALL_FILES, *WEIGHT_FILES, *_FURTHER) if os.path.isdir(folder) else ()
    return [file for pattern in patterns for file in folder.glob(pattern)]
