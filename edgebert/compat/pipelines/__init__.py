"""`edgebert.pipeline`: the calls and results of transformers' pipelines, on our models."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from edgebert._conversion_cache import converted_once
from edgebert.compat.pipelines.answering import QuestionAnswering
from edgebert.compat.pipelines.base import Pipeline
from edgebert.compat.pipelines.classification import TextClassification, ZeroShotClassification
from edgebert.compat.pipelines.features import FeatureExtraction
from edgebert.compat.pipelines.fill_mask import FillMask
from edgebert.compat.pipelines.tagging import TokenClassification
from edgebert_runtime.cache import CacheDir
from edgebert_runtime.engines.selection import DEVICES
from edgebert_runtime.errors import InputError, UnstatedProblemError
from edgebert_runtime.format.modelfile import ModelSource, is_model_file
from edgebert_runtime.tasks.model import Model, read_for_loading

_TASKS: dict[str, type[Pipeline[Any]]] = {
    "text-classification": TextClassification,
    "sentiment-analysis": TextClassification,
    "token-classification": TokenClassification,
    "ner": TokenClassification,
    "question-answering": QuestionAnswering,
    "fill-mask": FillMask,
    "zero-shot-classification": ZeroShotClassification,
    "feature-extraction": FeatureExtraction,
}
# The first name of the pipeline for each task of a model file.
_BY_HEAD = {kind.converted_for: name for name, kind in reversed(_TASKS.items())}


def pipeline(
    task: str | None = None,
    model: Model | ModelSource | None = None,
    *,
    revision: str | None = None,
    device: str | int | Sequence[str] | None = None,
    device_map: str | None = None,
    engine: str = "auto",
    threads: int | None = None,
    cache_dir: CacheDir = None,
    **arguments: Any,
) -> Pipeline[Any]:
    """Stands in for `transformers.pipeline`. An argument that it cannot honour raises InputError.

    `model` is a model file, a loaded edgebert model, or a Hub name or folder, which is converted
    once and cached. Without `task`, it is the one that the model was saved for.
    """
    kind = None if task is None else _class_of(task)
    if model is None:
        raise InputError("There is no default model. Give model= a file, a Hub name or a folder.")
    if hasattr(model, "save_pretrained"):
        raise InputError("Give model= the model's Hub name or folder, and not the torch model.")
    if arguments.get("tokenizer") in (None, model):
        arguments.pop("tokenizer", None)
    if kind:
        kind.own_arguments(arguments)  # before a download and a conversion
    options: dict[str, Any] = {
        "device": _device(device, device_map),
        "engine": engine,
        "threads": threads,
        "cache_dir": cache_dir,
    }
    name = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    if name is not None and not is_model_file(name):
        log = logging.getLogger("edgebert")
        converted_for = kind.converted_for if kind else None
        convert = partial(converted_once, progress=log.info, note=log.warning)
        try:
            model = convert(name, converted_for, revision)
        except UnstatedProblemError:  # transformers takes a softmax then
            model = convert(name, converted_for, revision, problem="single_label")
    elif revision is not None:
        raise InputError("revision= applies to a Hub name. Leave it out.")

    if isinstance(model, Model):
        if options != {"device": "cpu", "engine": "auto", "threads": None, "cache_dir": None}:
            raise InputError("A loaded model keeps its device and engine. Give its file instead.")
        task = task or _BY_HEAD.get(model.task, model.task)
        return _class_of(task)(task, model, arguments)
    file = read_for_loading(model)
    task = task or _BY_HEAD.get(file.spec.head.task, file.spec.head.task)
    kind = _class_of(task)
    return kind(task, kind.opened(file, options), arguments)


def _class_of(task: str) -> type[Pipeline[Any]]:
    if not isinstance(task, str) or task not in _TASKS:
        raise InputError(f"There is no pipeline for {task!r}. The tasks are {', '.join(_TASKS)}.")
    return _TASKS[task]


def _device(device: str | int | Sequence[str] | None, device_map: str | None) -> object:
    if device is not None and device_map is not None:
        raise InputError("Give device= or device_map=, not both.")
    asked = device_map if device is None else device
    if isinstance(asked, list | tuple):
        return asked
    if str(asked) in ("None", "-1"):
        return "cpu"
    if str(asked) not in ("auto", *DEVICES):  # as a string, since it may be a torch.device
        raise InputError(
            f"edgebert does not run on torch's device {asked!r}. Leave it out for the CPU, or "
            'give "gpu" for an integrated GPU, "npu" or "auto".'
        )
    return str(asked)
