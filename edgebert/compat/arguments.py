"""Honour or refuse the arguments of transformers' and sentence-transformers' calls."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from edgebert_runtime.encoder.numpy_ops import sigmoid, softmax
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.head import FittedHead
from edgebert_runtime.format.spec import SHORTEST_LIMIT, Array
from edgebert_runtime.tasks.model import Model, check_count

AnyModel = TypeVar("AnyModel", bound=Model)

SCORE_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda logits: logits,
    "sigmoid": sigmoid,
    "softmax": softmax,
}

# They say how the work is done, and change no result.
_NO_EFFECT = ("batch_size", "chunk_size", "num_workers", "show_progress_bar")
# The values that ask for what we do anyway.
_AS_WE_DO: dict[str, tuple[object, ...]] = {
    "add_special_tokens": (None, True),
    "align_to_words": (None, True),
    "config": (None,),
    "convert_to_numpy": (None, True),
    "convert_to_tensor": (None, False),
    "dtype": (None, "auto"),
    "framework": (None, "pt"),
    "is_split_into_words": (None, False),
    "model_kwargs": (None, {}),
    "output_value": ("sentence_embedding",),
    "padding": (None, True, False, "longest", "do_not_pad"),
    "pool": (None,),
    "precision": (None, "float32"),
    "return_all_scores": (None, False),
    "return_tensors": (None, False),
    "token": (None,),
    "torch_dtype": (None, "auto"),
    "trust_remote_code": (None, True, False),
    "use_fast": (None, True),
}
_WAYS_OUT = {
    "convert_to_tensor": "Call torch.from_numpy on the result.",
    "device": "The device is chosen when the model is loaded.",
    "dtype": "Choose a precision with `edgebert convert --precision`.",
    "grouped_entities": 'Give aggregation_strategy="simple".',
    "is_split_into_words": "Use Tagger.tag_words.",
    "output_value": "Embedder.tokens gives each token's vector.",
    "return_all_scores": "Give top_k=None.",
    "return_tensors": "Call torch.tensor on the result.",
    "token": "Set HF_TOKEN, or run `hf auth login`.",
    "tokenizer": "A model file holds its own. See `edgebert convert --tokenizer`.",
    "torch_dtype": "Choose a precision with `edgebert convert --precision`.",
}


def refuse_others(arguments: Mapping[str, object], model: Model | None = None) -> None:
    """Raise for any of another library's arguments that would have changed the result."""
    for name, value in arguments.items():
        if name in _NO_EFFECT or value in _AS_WE_DO.get(name, ()):
            continue
        if name == "device" and model and (value is None or str(value) == model.device):
            continue
        # The value stays out of the message, as it may be a token.
        raise InputError(
            f"edgebert cannot honour this {name}=. {_WAYS_OUT.get(name, 'Leave it out.')}"
        )


def stated_function(model: Model, call: str, keyword: str) -> str:
    """What the checkpoint's own "pipeline" or "predict" applies to logits that have no softmax."""
    facts = model._info  # `info` would copy it all on each call
    if facts.get("made_by") == "train":  # the head is ours, whatever the encoder once had
        return "identity"
    stated: str | None = facts.get("score_functions", {}).get(call)
    if stated is None and len(model.labels) == 1 and "made_by" not in facts:
        raise InputError(
            "This file does not say whether its checkpoint's score goes through a sigmoid. "
            f"Convert the checkpoint again, or give {keyword}=."
        )
    return stated or "identity"


def sentence_settings(model: Model) -> set[str]:
    """Which of "prompt" and "length" came from sentence-transformers' files.

    transformers reads none of those. It cannot run our own heads or SetFit's, so they have none.
    """
    facts, found = model._info, set[str]()
    if "made_by" in facts or model.head.step(FittedHead):
        return found
    if model.task == "classification" and facts["default_prompt"]:
        found.add("prompt")
    if facts.get("max_length_from", "").startswith("sentence_"):
        found.add("length")
    return found


def shortened(model: AnyModel, max_length: int) -> AnyModel:
    """The same model on the same engine, reading no more than `max_length` tokens at once."""
    check_count(max_length, "max_length", SHORTEST_LIMIT)
    if max_length >= model.max_length:
        return model
    view = object.__new__(type(model))
    vars(view).update(vars(model), _spec=replace(model._spec, max_length=int(max_length)))
    return view
