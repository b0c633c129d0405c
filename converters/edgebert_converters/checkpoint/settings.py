"""Turn a checkpoint's configuration into a spec, noting every reason why it cannot run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from edgebert_converters.checkpoint.families import FAMILIES, Family
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.spec import Activation, Head, Layer, Problem, Spec, Task

_ACTIVATIONS: dict[str, Activation] = {
    "gelu": "gelu",
    "gelu_python": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_fast": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
    "relu": "relu",
    "silu": "silu",
    "swish": "silu",
    "tanh": "tanh",
}
_PROBLEMS: dict[str, Problem] = {
    "single_label_classification": "single_label",
    "multi_label_classification": "multi_label",
    "regression": "regression",
}
_TASK_OF_CLASS: dict[str, Task] = {
    "ForSequenceClassification": "classification",
    "ForTokenClassification": "tagging",
    "Model": "embedding",
    "ForMaskedLM": "embedding",
    "ForPreTraining": "embedding",
}
_UNSUPPORTED_HEADS = ("ForQuestionAnswering", "ForMultipleChoice", "ForNextSentencePrediction")
_MUST_BE_UNSET = {
    "is_decoder": "it is a decoder",
    "add_cross_attention": "it uses cross-attention",
    "auto_map": "it brings its own model code",
    "quantization_config": "its weights are already quantized; convert the float original",
}
_READ_HERE = {
    *_MUST_BE_UNSET,
    *("model_type", "architectures", "position_embedding_type", "pruned_heads"),
    *("id2label", "num_labels", "problem_type"),
}
# Settings for training, generation and bookkeeping, and sizes that the tensors state themselves.
_IRRELEVANT = re.compile(
    r"_.*|.*dropout.*|.*_token_ids?|output_.*|pooler_.*|use_.*|sbert_ce_.*|chunk_size_.*|.*dtype"
    r"|(vocab|type_vocab|embedding|intermediate)_size|.*_version|.*_class|.*_penalty|top_[kp]"
    r"|initializer_range|gradient_checkpointing|finetuning_task|label2id|torchscript|return_dict"
    r"|tie_word_embeddings|task_specific_params|sentence_transformers|is_encoder_decoder"
    r"|(max|min)_length|do_sample|num_beams|num_return_sequences|temperature|early_stopping"
)
_MOST_LAYERS = 1000
_MOST_LABELS = 1_000_000


@dataclass
class Findings:
    """What stops a conversion, and what the user should merely know."""

    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def refuse_if_any(self, name: str) -> None:
        if self.reasons:
            listed = "".join(f"\n  - {reason}" for reason in self.reasons)
            raise CheckpointError(f"Cannot convert {name}:{listed}")


def read_family(config: Mapping[str, Any], findings: Findings) -> Family | None:
    for key, reason in _MUST_BE_UNSET.items():
        if config.get(key):
            findings.reasons.append(f"{reason} ({key} is set)")
    if (kind := config.get("position_embedding_type")) not in (None, "absolute"):
        findings.reasons.append(
            f"position_embedding_type is {kind!r}; only 'absolute' is supported"
        )

    family = FAMILIES.get(str(config.get("model_type")))
    if family is None:
        findings.reasons.append(
            f"model_type is {config.get('model_type')!r}; supported: {', '.join(FAMILIES)}"
        )
        return None
    known = _READ_HERE | family.irrelevant_settings | {key for key, _ in family.settings.values()}
    if unknown := sorted(k for k in config if k not in known and not _IRRELEVANT.fullmatch(k)):
        findings.notes.append(f"Settings that transformers does not read were ignored: {unknown}.")
    return family


def read_spec(
    config: Mapping[str, Any], family: Family, head: Head, findings: Findings
) -> tuple[Spec, dict[str, str]]:
    """The spec, and where each of its blocks lies in the checkpoint."""
    values: dict[str, Any] = {}
    for name, (key, default) in family.settings.items():
        value = config.get(key, default) if key else default
        if name == "activation":
            valid = str(value) in _ACTIVATIONS
            wanted = f"one of {', '.join(_ACTIVATIONS)}"
        else:
            valid = type(value) in (int, type(default)) and value > 0  # type: ignore[operator]
            wanted = "a positive number"
        if not valid:
            findings.reasons.append(f"{key} is {value!r}; it must be {wanted}")
        values[name] = value if valid else default

    depth, per_group = values["layers"], values.get("blocks_per_group", 1)
    head_size, spare = divmod(values["width"], values["heads"])
    if spare:
        findings.reasons.append("its hidden size is not a multiple of its number of heads")
    if depth * per_group > _MOST_LAYERS:
        findings.reasons.append(f"it has more than {_MOST_LAYERS} layers")
        depth = 0

    layers, paths = [], {}
    for index in range(depth):
        group = int(index / (depth / values.get("groups", depth)))
        for inner in range(per_group):
            block = f"block{group * per_group + inner}"
            paths[block] = family.block_path.format(group=group, inner=inner)
            layers.append(Layer(block, values["heads"], head_size))
    spec = Spec(
        family=config["model_type"],
        layers=tuple(layers),
        activation=_ACTIVATIONS[values["activation"]],
        norm_epsilon=float(values["norm_epsilon"]),
        max_length=values["positions"],
        head=head,
    )
    return spec, paths


def read_head(
    config: Mapping[str, Any], family: Family, wanted: Task | None, findings: Findings
) -> Head:
    classes = config.get("architectures") or []
    saved_as = str(classes[0] if isinstance(classes, list) and classes else classes or "")
    suffix = saved_as.removeprefix(family.class_prefix)
    saved_task = _TASK_OF_CLASS.get(suffix)
    if suffix in _UNSUPPORTED_HEADS:
        saved_task = "embedding"
        findings.notes.append(f"The head of {saved_as} is left out; this is the bare encoder.")
    elif saved_as and saved_task is None and wanted != "embedding":
        findings.reasons.append(
            f"its class {saved_as!r} is not one of transformers' {family.class_prefix} classes; "
            "--task embedding converts the bare encoder"
        )

    task = wanted or saved_task or "embedding"
    if task == "embedding":
        return Head(task)
    if saved_task not in (None, task):
        findings.reasons.append(no_head(task))
    labels = _read_labels(config, findings)
    problem = _PROBLEMS.get(str(config.get("problem_type")))
    if problem is None and config.get("problem_type") is not None:
        findings.reasons.append(f"problem_type {config['problem_type']!r} is unknown")
    if task == "tagging":
        return Head(task, labels)
    return Head(task, labels, problem or "single_label", family.pooler_activation)


def no_head(task: Task) -> str:
    return (
        f"it has no trained {task} head, and a new one would answer at random; "
        "fine-tune it first, with `edgebert train`"
    )


def _read_labels(config: Mapping[str, Any], findings: Findings) -> tuple[str, ...]:
    """The labels' names; empty where only the head's size can tell how many there are."""
    names, count = config.get("id2label"), config.get("num_labels")
    if names is None:
        stated = isinstance(count, int) and count <= _MOST_LABELS
        return unnamed_labels(count if stated else 0)  # type: ignore[arg-type]
    if not isinstance(names, dict) or set(names) != {str(index) for index in range(len(names))}:
        findings.reasons.append("id2label does not number its labels 0, 1, 2 and so on")
        return ()
    return tuple(str(names[str(index)]) for index in range(len(names)))


def unnamed_labels(count: int) -> tuple[str, ...]:
    return tuple(f"LABEL_{index}" for index in range(count))
