"""What sentence-transformers does to a text before its encoder: prompt, casing and length."""

import json
from typing import Any

from edgebert_converters.checkpoint.files import MODEL_SETTINGS
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.layout import Folder, sentence_modules
from edgebert_converters.checkpoint.source import Source
from edgebert_runtime.errors import option
from edgebert_runtime.format.head import SHORTEST_ROLE_LIMIT, Head, Usage
from edgebert_runtime.format.spec import SHORTEST_LIMIT
from edgebert_runtime.tokenizer import Tokenizer

_MODEL_KEYS = {
    *("prompts", "default_prompt_name", "similarity_fn_name", "truncate_dim", "activation_fn"),
    *("__version__", "model_type", "keep_in_fp32_modules"),
}
_ROLE_LENGTHS = ("query_length", "document_length")
# Settings that hold others. The second of each of the last three pairs is its older name.
_GROUPS = (
    *("processing_kwargs", "processing_kwargs.text", "processing_kwargs.common"),
    *("processor_kwargs", "tokenizer_args", "model_kwargs", "model_args"),
    *("config_kwargs", "config_args"),
)
# In the order in which they overrule one another.
_CALL_LENGTHS = ("processing_kwargs.common.max_length", "processing_kwargs.text.max_length")
_LENGTHS = (
    *_CALL_LENGTHS,
    *("tokenizer_args.model_max_length", "processor_kwargs.model_max_length", "max_seq_length"),
)
_ENCODER_KEYS = {
    *(*_LENGTHS, *_ROLE_LENGTHS, "do_lower_case", "query_expansion", "unpad_inputs"),
    *("transformer_task", "modality_config", "module_output_name"),
    *(f"processing_kwargs.{other}" for other in ("audio", "image", "video", "chat_template")),
}
_CALL_GROUPS = ("processing_kwargs.text.", "processing_kwargs.common.")
# The tokenizer's arguments that change no answer, and the values with which others change none.
_FREE_ARGUMENTS = ("max_length", "padding", "pad_to_multiple_of", "return_tensors", "verbose")
_USUAL_ARGUMENTS = {
    "truncation": (True, "longest_first"),
    "add_special_tokens": (True,),
    "padding_side": ("right",),
    "return_attention_mask": (True,),
}


def note_unknown_settings(folder: Folder, findings: Findings) -> None:
    stated = [key for key, value in folder.root.json(MODEL_SETTINGS).items() if value is not None]
    findings.ignore(f"These settings of {MODEL_SETTINGS}", {*stated} - _MODEL_KEYS)
    stated = [key for key in _flat(folder.sentence_settings) if not key.startswith(_CALL_GROUPS)]
    findings.ignore(f"These settings of {folder.sentence_file}", {*stated} - _ENCODER_KEYS)


def check_encoder_call(folder: Folder, head: Head, findings: Findings) -> None:
    """Refuse what would have sentence-transformers call the encoder otherwise than we do."""
    settings, embeds = _flat(folder.sentence_settings), head.output == "states"
    for key, value in settings.items():
        name = key.rpartition(".")[2]
        usual = name in _FREE_ARGUMENTS or value in _USUAL_ARGUMENTS.get(name, ())
        if key.startswith(_CALL_GROUPS) and not usual:
            findings.reasons.append(f"{key} is {value!r}, which is not supported")
    if settings.get("query_expansion"):
        findings.reasons.append("it pads its queries (query_expansion), which is not supported")
    # Where --task chose another head than the saved one, the saved output does not apply.
    if embeds == folder.gives_states:
        _check_output(settings.get("modality_config"), embeds, findings)
    if not embeds:
        further = [kind for kind, _ in sentence_modules(folder.root) if kind != "Transformer"]
        findings.ignore("These sentence-transformers modules", further)


def _check_output(modalities: Any, embeds: bool, findings: Findings) -> None:
    if modalities is None:
        return
    output = "last_hidden_state" if embeds else "logits"
    text = modalities.get("text") if isinstance(modalities, dict) else None
    call = dict(text) if isinstance(text, dict) else {}
    method, name = call.pop("method", None), call.pop("method_output_name", None)
    findings.ignore("These settings of modality_config", call)
    sound = method == "forward" and name in (output, [output])
    if not sound or "message" in modalities:  # which puts each text into a chat template
        findings.reasons.append(
            f"its modality_config is {modalities!r}; only plain text, with the {output} of "
            "forward, is supported"
        )


def with_prompts(head: Head, source: Source, findings: Findings) -> Head:
    settings = source.json(MODEL_SETTINGS)
    prompts, default = settings.get("prompts") or {}, settings.get("default_prompt_name")
    if not Usage(prompts, default).is_valid():
        findings.reasons.append("its prompts are not texts by name, or lack default_prompt_name")
        return head
    if head.output != "states":  # empty prompts are no reason for a newer format
        default = default if default is not None and prompts[default] else None
        prompts = prompts if any(prompts.values()) else {}
    return head.with_usage(prompts=prompts, default_prompt=default)


def with_score_function(config: Config, source: Source) -> Config:
    """A CrossEncoder's activation moved from config.json to a file of its own."""
    stated = source.json(MODEL_SETTINGS).get("activation_fn")
    return {**config, "sentence_transformers": {"activation_fn": stated}} if stated else config


def with_stated_casing(tokenizer: Tokenizer, folder: Folder) -> Tokenizer:
    """sentence-transformers may lower-case the text ahead of a cased tokenizer."""
    if not folder.sentence_settings.get("do_lower_case") or tokenizer.description["lowercase"]:
        return tokenizer
    document = json.loads(tokenizer.to_json())
    steps = [{"type": "Lowercase"}, *filter(None, [document["normalizer"]])]
    document["normalizer"] = {"type": "Sequence", "normalizers": steps}
    return Tokenizer.from_json(json.dumps(document)).truncating(left=tokenizer.truncates_left)


def stated_length(folder: Folder, positions: int, findings: Findings) -> int | None:
    settings = _flat(folder.sentence_settings)
    for key in filter(settings.__contains__, _LENGTHS):
        length = settings[key]
        if type(length) is not int:
            findings.ignore(f"These settings of {folder.sentence_file}", [key])
        elif length < SHORTEST_LIMIT:
            findings.reasons.append(f"{key} is under {SHORTEST_LIMIT}; give {option('max_length')}")
        else:
            return min(length, positions)
    return None


def with_role_lengths(
    head: Head, folder: Folder, limit: int, reachable: int, findings: Findings
) -> Head:
    """Queries and documents may have limits of their own. `--max-length` can give `reachable`."""
    settings, lengths = _flat(folder.sentence_settings), dict[str, Any]()
    if settings.keys() & _CALL_LENGTHS:  # which overrule them
        return head
    for key in filter(settings.__contains__, _ROLE_LENGTHS):
        length = settings[key]
        if type(length) is not int or length < SHORTEST_ROLE_LIMIT:
            findings.reasons.append(
                f"{key} is {length!r}; it must be a whole number from {SHORTEST_ROLE_LIMIT} up"
            )
        elif length < limit:
            lengths[key] = length
        elif (needed := min(length, reachable)) > limit:
            findings.reasons.append(
                f"{key} is {length}, above its limit of {limit} for other texts, and a file has "
                f"one upper limit; give {option('max_length', needed)}, or "
                f"{option('max_length', limit)}"
            )
    return head.with_usage(**lengths)


def _flat(settings: Config, prefix: str = "") -> dict[str, Any]:
    """Those that are set, with a group's members as "group.member"."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if prefix + key in _GROUPS and isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat
