"""The files that Hugging Face's libraries read beside a graph."""

from typing import Any

from edgebert_converters.checkpoint import configs
from edgebert_runtime.format.spec import Network
from edgebert_runtime.tokenizer import Tokenizer


def model_config(network: Network) -> dict[str, Any]:
    spec = network.spec
    return {
        **configs.model_config(network, positions=spec.max_length),
        # By BERT's names too, whatever the family calls them.
        "hidden_size": network.width,
        "num_hidden_layers": len(spec.layers),
        "num_attention_heads": network.width // spec.layers[0].head_size,
        # To Transformers.js this only means the file with no suffix, whatever it holds.
        "transformers.js_config": {"dtype": "fp32"},
    }


def tokenizer_config(network: Network, tokenizer: Tokenizer) -> dict[str, Any]:
    return configs.tokenizer_config(network, tokenizer) | _tokenizer_class(network, tokenizer)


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
    return {}
