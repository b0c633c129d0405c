"""MPNet: RoBERTa's positions, and a relative bias."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from edgebert_converters.checkpoint.families.bert import BERT, EMBEDDINGS
from edgebert_converters.checkpoint.families.roberta import ROBERTA, Roberta
from edgebert_converters.checkpoint.findings import Config, Findings
from edgebert_converters.checkpoint.tensors import Tensors
from edgebert_runtime.encoder.relative import TABLE
from edgebert_runtime.format.spec import Network, Relative, Spec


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


MPNET = replace(
    ROBERTA,
    class_prefix="MPNet",
    tensor_prefix="mpnet",
    modules=EMBEDDINGS,
    block_modules={
        **BERT.block_modules,
        "query": "attention.attn.q",
        "key": "attention.attn.k",
        "value": "attention.attn.v",
        "mix": "attention.attn.o",
        "attention_norm": "attention.LayerNorm",
    },
    adapter=Mpnet(),
)
