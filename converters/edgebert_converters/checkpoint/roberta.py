"""RoBERTa's way of numbering positions, and the relative bias that MPNet adds to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgebert_converters.checkpoint.family import Departures
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.encoder.relative import TABLE
from edgebert_runtime.format.spec import Network, Relative, Spec

_POSITIONS = "embeddings.positions.weight"
_SEGMENTS = "embeddings.segments.weight"


class Roberta(Departures):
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


class Mpnet(Roberta):
    """transformers fixes the padding id and the buckets, whatever config.json says."""

    keys = frozenset({"relative_attention_num_buckets"})
    _relative = Relative(("bias",), buckets=32, max_distance=128)
    _table = "encoder.relative_attention_bias"

    def pad_id(self, config: Config, findings: Findings) -> int:
        return 1

    def read_spec(self, config: Config, spec: Spec, findings: Findings) -> Spec:
        if config.get("pruned_heads"):
            findings.reasons.append("its position bias does not fit pruned heads (pruned_heads)")
        return replace(super().read_spec(config, spec, findings), relative=self._relative)

    def read_weights(self, config: Config, network: Network, source: Tensors) -> Network:
        heads = min(layer.heads for layer in network.spec.layers)
        table = source.table(TABLE, self._table, self._relative.rows, heads)
        network = replace(network, weights={**network.weights, **table})
        return super().read_weights(config, network, source)

    def settings(self, network: Network) -> dict[str, Any]:
        return {k: v for k, v in super().settings(network).items() if k != "type_vocab_size"}

    def restore(self, network: Network) -> tuple[Network, Mapping[str, str]]:
        return super().restore(network)[0], {TABLE: self._table}
