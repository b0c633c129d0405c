"""Describe a network and its tokenizer as config.json and tokenizer_config.json do."""

from typing import Any

from edgebert_converters.checkpoint.families import FAMILIES
from edgebert_converters.checkpoint.findings import activation_name
from edgebert_converters.checkpoint.heads import has_problem, problem_type
from edgebert_converters.tasks import TASKS
from edgebert_runtime.engines.base import ATTENTION_MASK, INPUT_IDS, TYPE_IDS
from edgebert_runtime.format.schema import modules
from edgebert_runtime.format.spec import Layer, Network
from edgebert_runtime.tokenizer import Tokenizer


def input_names(network: Network) -> list[str]:
    return [INPUT_IDS, ATTENTION_MASK, *([TYPE_IDS] if network.has("embeddings.segments") else [])]


def stored_layers(network: Network) -> tuple[Layer, ...]:
    """One for ALBERT's usual single block. Its rarer patterns of sharing are written out."""
    layers = network.spec.layers
    return layers[:1] if len(set(layers)) == 1 else layers


def model_config(network: Network, positions: int) -> dict[str, Any]:
    spec, head, weights = network.spec, network.spec.head, network.weights
    family, words = FAMILIES[spec.family], weights["embeddings.words.weight"]
    values = {
        "layers": len(spec.layers),
        "heads": network.width // spec.layers[0].head_size,
        "width": network.width,
        "positions": positions,
        "activation": activation_name(spec.activation),
        "norm_epsilon": spec.norm_epsilon,
        "groups": len(stored_layers(network)),
        "blocks_per_group": 1,
    }
    inner = [name for name, module in modules(network).items() if module.shape[0] == "inner"]
    # By what the graph gives: a multiple-choice one is a classifier's, a fitted one an embedder's.
    by_output = {"text logits": "classification", "states": "embedding"}
    task = TASKS[by_output.get(head.output) or str(TASKS[head.task].saved_head)]
    config = {
        "model_type": spec.family,
        "architectures": [f"{family.class_prefix}{task.class_ending}"],
        **{key: values[name] for name, (key, _) in family.settings.items() if key},
        family.feed_forward_key: max(len(weights[f"{name}.weight"]) for name in inner),
        "vocab_size": len(words),
    }
    if head.labels:
        config["id2label"] = dict(enumerate(head.labels))
        config["label2id"] = {label: at for at, label in enumerate(head.labels)}
    if network.has("embeddings.segments"):
        config["type_vocab_size"] = len(weights["embeddings.segments.weight"])
    if "embeddings.projection" in family.modules:
        config["embedding_size"] = words.shape[1]
    if has_problem(head):
        config["problem_type"] = problem_type(head)
    return config | family.adapter.settings(network)


def tokenizer_config(network: Network, tokenizer: Tokenizer) -> dict[str, Any]:
    definition, frame = tokenizer.definition, tokenizer.encode("").ids
    names = {at: token for token, at in definition.token_ids().items()}
    names |= {token.id: token.content for token in definition.added}
    special = {"pad": tokenizer.pad_id, "unk": tokenizer.unk_id, "mask": tokenizer.mask_id}
    if frame:
        special |= {"cls": frame[0], "sep": frame[-1]}
    return {
        # The named classes rebuild the pipeline from their own defaults; this one obeys the file.
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": names[at] for role, at in special.items() if at in names},
        "model_max_length": network.spec.max_length,
        **({"truncation_side": "left"} if tokenizer.truncates_left else {}),
        "model_input_names": input_names(network),
    }
