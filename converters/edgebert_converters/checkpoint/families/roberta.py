"""RoBERTa, XLM-RoBERTa and CamemBERT, which number positions in their own way."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgebert_converters.checkpoint.families.bert import BERT, POOLED_HEAD
from edgebert_converters.checkpoint.families.family import Adapter, SavedHead, task_heads
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.format.spec import Network, Spec

_POSITIONS = "embeddings.positions.weight"
_SEGMENTS = "embeddings.segments.weight"


class Roberta(Adapter):
    """The padding token's id is also its row of positions, and the others' rows follow it."""

    def pad_id(self, config: Config, findings: Findings) -> int:
        return int(findings.number(config, "pad_token_id", 1, above=-1))

    def read_spec(self, config: Config, spec: Spec, findings: Findings) -> Spec:
        pad_id = self.pad_id(config, findings)
        return replace(spec, unplaced_token=pad_id, max_length=spec.max_length - pad_id - 1)

    def read_weights(self, config: Config, network: Network, source: Tensors) -> Network:
        weights = dict(network.weights)
        weights[_POSITIONS] = weights[_POSITIONS][network.spec.unplaced_token :]
        if len(weights.get(_SEGMENTS, ())) == 1 and not source.faults:
            # Both texts of a pair get this one row, so segment ids are not needed at all.
            weights[_POSITIONS] = weights[_POSITIONS] + weights.pop(_SEGMENTS)
        return replace(network, weights=weights)

    def settings(self, network: Network) -> dict[str, Any]:
        pad_id = network.spec.unplaced_token or 0
        return {
            "pad_token_id": pad_id,
            "max_position_embeddings": network.positions + pad_id + 1,
            "type_vocab_size": len(network.weights.get(_SEGMENTS, ())) or 1,
        }

    def restore(self, network: Network) -> tuple[Network, Mapping[str, str]]:
        table, skipped = network.weights[_POSITIONS], network.spec.unplaced_token or 0
        weights = {
            _SEGMENTS: np.zeros_like(table[:1]),
            **network.weights,
            _POSITIONS: np.pad(table, ((skipped, 0), (0, 0))),
        }
        return replace(network, weights=weights), {}


ROBERTA = replace(
    BERT,
    class_prefix="Roberta",
    tensor_prefix="roberta",
    heads={
        **task_heads(SavedHead("classifier.out_proj", "classifier.dense"), POOLED_HEAD),
        "fill-mask": SavedHead(
            "lm_head.decoder",
            "lm_head.dense",
            (None, "gelu"),
            "lm_head.layer_norm",
            spare_bias="lm_head.bias",
        ),
    },
    unused=(),
    adapter=Roberta(),
)
