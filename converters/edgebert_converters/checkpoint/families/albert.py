"""ALBERT: narrow embeddings, and layers that share their weights."""

from dataclasses import replace

from edgebert_converters.checkpoint.families.bert import BERT, POOLED_HEAD
from edgebert_converters.checkpoint.families.family import Family, SavedHead, task_heads

ALBERT = Family(
    class_prefix="Albert",
    tensor_prefix="albert",
    settings={
        **BERT.settings,
        "heads": ("num_attention_heads", 64),
        "width": ("hidden_size", 4096),
        "activation": ("hidden_act", "gelu_new"),
        "groups": ("num_hidden_groups", 1),
        "blocks_per_group": ("inner_group_num", 1),
    },
    modules={**BERT.modules, "embeddings.projection": "encoder.embedding_hidden_mapping_in"},
    block_path="encoder.albert_layer_groups.{group}.albert_layers.{inner}",
    block_modules={
        "query": "attention.query",
        "key": "attention.key",
        "value": "attention.value",
        "mix": "attention.dense",
        "attention_norm": "attention.LayerNorm",
        "expand": "ffn",
        "contract": "ffn_output",
        "output_norm": "full_layer_layer_norm",
    },
    heads={
        **task_heads(replace(POOLED_HEAD, hidden="pooler")),
        "fill-mask": SavedHead(
            "predictions.decoder",
            "predictions.dense",
            ("hidden_act", "gelu_new"),
            "predictions.LayerNorm",
            spare_bias="predictions.bias",
        ),
        "sentence-order": replace(POOLED_HEAD, output="sop_classifier.classifier", hidden="pooler"),
    },
    # Left over from the TensorFlow release; no implementation reads them.
    irrelevant_settings=frozenset(
        {"down_scale_factor", "gap_size", "layers_to_keep", "net_structure_type"}
        | {"num_memory_blocks"}
    ),
)
