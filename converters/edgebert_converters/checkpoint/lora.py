"""Merge a LoRA adapter, as peft saves it, into its base's tensors."""

import math
import re
from dataclasses import dataclass

import numpy as np

from edgebert_converters.checkpoint.families.family import Family
from edgebert_converters.checkpoint.files import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.settings import saved_class
from edgebert_converters.checkpoint.source import Source
from edgebert_converters.checkpoint.tensor_files import read_tensors
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_converters.tasks import TASKS
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.format.spec import Array

MERGE_ADVICE = "merge it with peft's merge_and_unload, and save that model in a new folder"
_TASKS = {
    "SEQ_CLS": "classification",
    "TOKEN_CLS": "tagging",
    "QUESTION_ANS": "answering",
    "FEATURE_EXTRACTION": "embedding",
}
# With any of these, the adapter does more than add a product of two matrices.
_VARIANTS = (
    *("use_dora", "use_qalora", "use_bdlora", "arrow_config", "kasa_config", "monteclora_config"),
    *("alora_invocation_tokens", "layer_replication", "target_parameters"),
    *("trainable_token_indices", "megatron_config"),
)
# These starts rewrite the base's weights each time the adapter is loaded.
_REWRITING_STARTS = ("pissa", "olora", "corda", "astra", "loftq", "lora_ga")
_READ = {
    *("peft_type", "task_type", "auto_mapping", "base_model_name_or_path", "revision"),
    *("lora_alpha", "alpha_pattern", "use_rslora", "init_lora_weights", *_VARIANTS),
}
# Settings for training, and what the saved tensors show by their names and shapes.
_IRRELEVANT = {
    *("r", "rank_pattern", "target_modules", "exclude_modules", "modules_to_save", "bias"),
    *("layers_to_transform", "layers_pattern", "lora_bias", "ensure_weight_tying"),
    *("lora_dropout", "inference_mode", "peft_version", "fan_in_fan_out", "runtime_config"),
    *("megatron_core", "qalora_group_size", "velora_config", "eva_config", "loftq_config"),
    *("corda_config", "astra_config", "lora_ga_config"),
}
# What peft's wrappers add to a tensor's name.
_WRAPPING = re.compile(r"^base_model\.model\.|(?<=\.)(base_layer|modules_to_save(\.default)?)\.")
_FACTORS = {".lora_A.weight": ".lora_B.weight", ".lora_embedding_A": ".lora_embedding_B"}
_HEAD_MODULES = ("classifier.", "qa_outputs.")


@dataclass(frozen=True)
class Lora:
    settings: Config
    tensors: dict[str, Array]  # the factors, and whole tensors that replace the base's

    @property
    def base_name(self) -> str:
        return str(self.settings.get("base_model_name_or_path") or "")

    @property
    def base_revision(self) -> str | None:
        return str(revision) if (revision := self.settings.get("revision")) else None

    def note_unknown_settings(self, findings: Findings) -> None:
        unknown = [key for key, value in self.settings.items() if value]
        findings.ignore(f"These settings of {ADAPTER_CONFIG}", {*unknown} - _READ - _IRRELEVANT)

    def model_config(self, config: Config, family: Family) -> Config:
        """The base's configuration, with the class that the adapter was trained in."""
        before, mapping = saved_class(config), self.settings.get("auto_mapping")
        if task := _TASKS.get(str(self.settings.get("task_type"))):
            trained = f"{family.class_prefix}{TASKS[task].class_ending}"
        elif isinstance(mapping, dict) and mapping.get("base_model_class"):
            trained = str(mapping["base_model_class"])
        elif any(name.startswith(_HEAD_MODULES) for name in self.tensors):
            trained = before if before.endswith(("Classification", "Answering", "Choice")) else ""
        else:
            trained = before
        if trained != before and before.endswith(
            "Classification"
        ):  # its labels were another head's
            config = {**config, "id2label": None, "num_labels": None, "problem_type": None}
        return {**config, "architectures": [trained] if trained else []}

    def changes_words(self, family: Family) -> bool:
        """Whether it touches the word table or the decoder, which peft may or may not keep tied."""
        tied = (family.modules["embeddings.words"], family.heads["fill-mask"].output)
        names = (name for name in self.tensors if not name.endswith("bias"))
        return any(f".{module}." in f".{name}" for name in names for module in tied)

    def merge_into(self, saved: Tensors, family: Family) -> None:
        """What has no place in the base is left in `saved`, to be reported there."""
        adapter = Tensors(dict(self.tensors), family.tensor_prefix)
        saved.left |= adapter.left
        for name in self.tensors:
            for first, second in _FACTORS.items():
                if name.endswith(first):
                    trained_as = name.removesuffix(first)
                    module = trained_as.removeprefix(f"{family.tensor_prefix}.")
                    if saved.has(module):
                        self._merge(saved, module, first, second, self._alpha(trained_as))

    def _merge(self, saved: Tensors, module: str, first: str, second: str, alpha: float) -> None:
        is_table, name = "embedding" in first, f"{module}.weight"
        weight = saved.take(name, *[None] * saved.left[name].ndim)
        if saved.faults:
            return
        outputs, *inputs = weight.T.shape if is_table else weight.shape
        down = saved.take(module + first, None, *inputs)
        rank = len(down)
        up = saved.take(module + second, outputs, rank, *[1] * (len(inputs) - 1))
        if not saved.faults:
            scale = np.float32(
                alpha / (math.sqrt(rank) if self.settings.get("use_rslora") else rank)
            )
            # By einsum, since BLAS would sum in an order that depends on its threads.
            change = np.einsum("or,r...->o...", up.reshape(outputs, rank) * scale, down)
            weight = weight + (change.T if is_table else change)
            if (shift := f"{module}.lora_B.bias") in saved.left:
                bias = saved.left.get(f"{module}.bias", np.zeros(outputs, np.float32))
                saved.left[f"{module}.bias"] = bias + scale * saved.take(shift, *bias.shape)
        saved.left[name] = weight

    def _alpha(self, module: str) -> float:
        by_pattern = self.settings.get("alpha_pattern") or {}
        fitting = (alpha for key, alpha in by_pattern.items() if _pattern(key).match(module))
        return float(next(fitting, self.settings.get("lora_alpha", 8)))


def read_lora(source: Source) -> Lora:
    settings, findings = source.json(ADAPTER_CONFIG), Findings()
    _check_kind(settings, findings)
    _check_alphas(settings, findings)
    findings.refuse_if_any(source.name)
    if (saved := source.first_of(ADAPTER_WEIGHTS)) is None:
        raise CheckpointError(
            f"{source.name} has an {ADAPTER_CONFIG} but no {ADAPTER_WEIGHTS[0]}. Add that file; "
            f"or if the adapter is merged already, remove {ADAPTER_CONFIG}."
        )
    tensors = {
        _WRAPPING.sub("", name): tensor
        for name, tensor in read_tensors([source.folder / saved]).items()
        if ".original_module." not in name  # the untrained twin of a module that was saved whole
    }
    if not any(name.endswith(tuple(_FACTORS)) for name in tensors):
        raise CheckpointError(f"{saved} holds no LoRA matrices. Save the adapter again.")
    return Lora(settings, tensors)


def _check_kind(settings: Config, findings: Findings) -> None:
    if (kind := settings.get("peft_type")) != "LORA":
        findings.reasons.append(
            f"its adapter's peft_type is {kind!r}, and only LoRA is merged; if peft can, "
            + MERGE_ADVICE
        )
        return
    unsupported = [key for key in _VARIANTS if settings.get(key)]
    if (start := str(settings.get("init_lora_weights"))).lower().startswith(_REWRITING_STARTS):
        unsupported.append(f"init_lora_weights={start!r}")
    if (task := settings.get("task_type")) and str(task) not in _TASKS:
        unsupported.append(f"task_type={task!r}")
    if unsupported:
        findings.reasons.append(f"its adapter sets {', '.join(unsupported)}; {MERGE_ADVICE}")


def _check_alphas(settings: Config, findings: Findings) -> None:
    by_pattern = settings.get("alpha_pattern") or {}
    try:
        alphas = [settings.get("lora_alpha", 8), *by_pattern.values()]
        sound = all(map(_pattern, by_pattern)) and all(map(math.isfinite, alphas))
    except (AttributeError, TypeError, OverflowError, re.error):
        sound = False
    if not sound:
        findings.reasons.append(
            f"in {ADAPTER_CONFIG}, lora_alpha must be a number, and alpha_pattern must give "
            "a number for each pattern"
        )


def _pattern(key: str) -> re.Pattern[str]:
    return re.compile(rf"(.*\.)?({key})$")
