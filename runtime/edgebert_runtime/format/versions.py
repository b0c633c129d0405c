"""What each format version added. A file states the oldest that can hold it."""

from collections.abc import Mapping
from typing import Any

from edgebert_runtime.format.tasks import TASKS
from edgebert_runtime.tokenizer.packing import packed_version

FORMAT_VERSION = 4
PACKED_SINCE = 4  # weights in fewer than eight bits

# The keys of a spec, its layers and its head. Those after version 1 are stored only when set.
SETTINGS = {
    1: {"family", "layers", "activation", "norm_epsilon", "max_length", "head", "precisions"}
    | {"block", "heads", "head_size"}
    | {"task", "labels", "problem", "pooler_activation", "pooling", "normalize"},
    2: {"unplaced_token", "positions", "relative", "convolution", "kept_heads"}
    | {"reranks", "prompts", "default_prompt", "include_prompt", "dense"},
    3: {"pre_norm", "gated", "window", "rope_theta", "transforms", "mean_pooled"}
    | {"fitted", "linear", "dimensions", "query_length", "document_length"},
}
_FAMILIES = {
    1: {"bert", "distilbert", "albert"},
    2: {"roberta", "xlm-roberta", "camembert", "electra", "mpnet", "deberta-v2"},
    3: {"modernbert"},
}
_POOLINGS = {1: {"mean", "first", "max"}, 2: {"mean_sqrt_len", "weighted_mean", "last"}}
_TOKENIZER_VERSIONS = {1: {1}, 2: {2}, 3: {3}}


def oldest_version(spec: Mapping[str, Any], tokenizer: bytes) -> int:
    """For a spec and a tokenizer as they are stored. What no table lists takes the newest."""

    def since(added: Mapping[int, set[Any]], value: object) -> int:
        return next((version for version in added if value in added[version]), FORMAT_VERSION)

    head = spec["head"]
    return max(
        TASKS[head["task"]].since,
        # Version 2 can hold a classifier's prompt, but its readers would not use it.
        3 if "default_prompt" in head and TASKS[head["task"]].takes_pairs else 1,
        since(_FAMILIES, spec["family"]),
        since(_POOLINGS, head["pooling"]),
        since(_TOKENIZER_VERSIONS, packed_version(tokenizer)),
        *(since(SETTINGS, key) for part in (spec, head, *spec["layers"]) for key in part),
    )
