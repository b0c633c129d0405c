"""The files that Hugging Face's libraries read beside a graph."""

import json
from typing import Any

from edgebert_converters.checkpoint.families import FAMILIES
from edgebert_converters.checkpoint.heads import problem_type
from edgebert_converters.checkpoint.tasks import CLASS_ENDINGS
from edgebert_runtime.engines.base import ATTENTION_MASK, INPUT_IDS, TYPE_IDS
from edgebert_runtime.format.spec import Network
from edgebert_runtime.tokenizer import Tokenizer


def input_names(network: Network) -> list[str]:
    return [INPUT_IDS, ATTENTION_MASK, *([TYPE_IDS] if network.has("embeddings.segments") else [])]


def model_config(network: Network) -> dict[str, Any]:
    spec, head, weights = network.spec, network.spec.head, network.weights
    family = FAMILIES[spec.family]
    # A multiple-choice graph scores one pair in each row, which is what a classifier does.
    task = "classification" if head.reads_first_token else head.task
    config = {
        "architectures": [family.class_prefix + CLASS_ENDINGS[task]],
        "model_type": spec.family,
        "hidden_size": network.width,
        "num_hidden_layers": len(spec.layers),
        "num_attention_heads": network.width // spec.layers[0].head_size,
        "vocab_size": len(weights["embeddings.words.weight"]),
        "max_position_embeddings": spec.max_length,
        **family.departures.settings(network),
        # To Transformers.js this only means the file with no suffix, whatever it holds.
        "transformers.js_config": {"dtype": "fp32"},
    }
    if head.labels:
        config["id2label"] = dict(enumerate(head.labels))
        config["label2id"] = {label: index for index, label in enumerate(head.labels)}
    if head.task == "classification":
        config["problem_type"] = problem_type(head)
    return config


def tokenizer_config(network: Network, tokenizer: Tokenizer) -> dict[str, Any]:
    stored = json.loads(tokenizer.to_json())
    vocabulary = stored["model"]["vocab"]
    if isinstance(vocabulary, list):
        names = {index: token for index, (token, _) in enumerate(vocabulary)}
    else:
        names = {index: token for token, index in vocabulary.items()}
    names |= {token["id"]: token["content"] for token in stored["added_tokens"]}
    frame = tokenizer.encode("").ids
    special = {"pad": tokenizer.pad_id, "unk": tokenizer.unk_id, "mask": tokenizer.mask_id}
    if frame:
        special |= {"cls": frame[0], "sep": frame[-1]}
    return {
        **_tokenizer_class(network, tokenizer),
        **{f"{role}_token": names[index] for role, index in special.items() if index in names},
        "model_max_length": network.spec.max_length,
        "model_input_names": input_names(network),
    }


def _tokenizer_class(network: Network, tokenizer: Tokenizer) -> dict[str, Any]:
    """Transformers.js gives segment ids only for a named class, which Python then builds anew."""
    described = tokenizer.description
    marks_pairs = any(tokenizer.encode("", "").type_ids)
    if marks_pairs and described["kind"] == "wordpiece":
        return {
            "tokenizer_class": "BertTokenizer",
            "do_lower_case": described["lowercase"],
            "strip_accents": described["strip_accents"],
            "tokenize_chinese_chars": len(set(tokenizer.pieces("東京").words)) > 1,
        }
    if marks_pairs and described["kind"] == "unigram" and network.has("embeddings.segments"):
        return {
            "tokenizer_class": "AlbertTokenizer",
            "do_lower_case": described["lowercase"],
            "keep_accents": not described["strip_accents"],
        }
    return {"tokenizer_class": "PreTrainedTokenizerFast"}  # which obeys tokenizer.json
