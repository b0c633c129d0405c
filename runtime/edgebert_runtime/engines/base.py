"""What every engine offers."""

from typing import Protocol

from edgebert_runtime.spec import Array, Ids

INPUT_IDS = "input_ids"
TYPE_IDS = "token_type_ids"
ATTENTION_MASK = "attention_mask"
# The inputs of the graphs that start after the embedding tables.
EMBEDDINGS = "embeddings"
MASK_BIAS = "mask_bias"
# The names of the graphs' free axes.
BATCH = "batch"
TOKENS = "tokens"

# Added to the scores of padding: low enough to silence a token, and still finite in fp16.
MASKED = -1e4


class Engine(Protocol):
    name: str
    device: str

    def run(self, ids: Ids, type_ids: Ids) -> Array:
        """The model's output for rows of equal length. May be called from several threads."""
