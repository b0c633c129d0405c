"""What every engine offers."""

from typing import Protocol

from edgebert_runtime.spec import Array, Ids

INPUT_IDS = "input_ids"
TYPE_IDS = "token_type_ids"
ATTENTION_MASK = "attention_mask"


class Engine(Protocol):
    name: str
    device: str

    def run(self, ids: Ids, type_ids: Ids) -> Array:
        """The model's output for rows of equal length. May be called from several threads."""
