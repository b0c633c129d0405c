"""The files that Hugging Face's libraries read beside a graph."""

import json
from typing import Any

from edgebert_runtime.engines.base import ATTENTION_MASK, INPUT_IDS, TYPE_IDS
from edgebert_runtime.spec import Network
from edgebert_runtime.tokenizer import Tokenizer

_CLASS_ENDINGS = {
    "classification": "ForSequenceClassification",
    "tagging": "ForTokenClassification",
    "embedding": "Model",
}
_PROBLEM_TYPES = {
    "single_label": "single_label_classification",
    "multi_label": "multi_label_classification",
    "regression": "regression",
}


def input_names(network: Network) -> list[str]:
    return [INPUT_IDS, ATTENTION_MASK, *([TYPE_IDS] if network.has("embeddings.segments") else [])]


def model_config(network: Network) -> dict[str, Any]:
    spec, head, weights = network.spec, network.spec.head, network.weights
    family = "DistilBert" if spec.family == "distilbert" else spec.family.capitalize()
    config = {
        "architectures": [family + _CLASS_ENDINGS[head.task]],
        "model_type": spec.family,
        "hidden_size": len(weights[f"{spec.layers[-1].block}.output_norm.gain"]),
        "num_hidden_layers": len(spec.layers),
        "num_attention_heads": spec.layers[0].heads,
        "vocab_size": len(weights["embeddings.words.weight"]),
        "max_position_embeddings": spec.max_length,
        # To Transformers.js this only means the file with no suffix, whatever it holds.
        "transformers.js_config": {"dtype": "fp32"},
    }
    if head.labels:
        config["id2label"] = dict(enumerate(head.labels))
        config["label2id"] = {label: index for index, label in enumerate(head.labels)}
    if head.task == "classification":
        config["problem_type"] = _PROBLEM_TYPES[head.problem]
    return config


def tokenizer_config(network: Network, tokenizer: Tokenizer) -> dict[str, Any]:
    """Transformers.js gives segment ids only for a named class, which Python then builds anew."""
    stored, described = json.loads(tokenizer.to_json()), tokenizer.description
    vocabulary = stored["model"]["vocab"]
    if described["kind"] == "unigram":
        names = {index: token for index, (token, _) in enumerate(vocabulary)}
        kind = {
            "tokenizer_class": "AlbertTokenizer",
            "keep_accents": not described["strip_accents"],
        }
    else:
        names = {index: token for token, index in vocabulary.items()}
        kind = {
            "tokenizer_class": "BertTokenizer",
            "strip_accents": described["strip_accents"],
            "tokenize_chinese_chars": len(set(tokenizer.pieces("東京").words)) > 1,
        }
    names |= {token["id"]: token["content"] for token in stored["added_tokens"]}
    frame = tokenizer.encode("").ids
    special = {"pad_token": tokenizer.pad_id, "unk_token": tokenizer.unk_id}
    if frame:
        special |= {"cls_token": frame[0], "sep_token": frame[-1]}
    return {
        **kind,
        **{role: names[index] for role, index in special.items()},
        "do_lower_case": described["lowercase"],
        "model_max_length": network.spec.max_length,
        "model_input_names": input_names(network),
    }
