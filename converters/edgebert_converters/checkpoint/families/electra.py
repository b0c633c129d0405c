"""ELECTRA: BERT with other heads, and sometimes narrow embeddings."""

from dataclasses import replace

from edgebert_converters.checkpoint.families.bert import BERT
from edgebert_converters.checkpoint.families.family import SavedHead, task_heads

ELECTRA = replace(
    BERT,
    class_prefix="Electra",
    tensor_prefix="electra",
    settings={**BERT.settings, "heads": ("num_attention_heads", 4), "width": ("hidden_size", 256)},
    modules={**BERT.modules, "embeddings.projection": "embeddings_project"},
    heads={
        **task_heads(
            SavedHead("classifier.out_proj", "classifier.dense", (None, "gelu")),
            SavedHead(
                "classifier",
                "sequence_summary.summary",
                ("summary_activation", "gelu"),
                requires={"summary_type": "first", "summary_use_proj": True},
            ),
        ),
        "fill-mask": SavedHead(
            "generator_lm_head",
            "generator_predictions.dense",
            (None, "gelu"),
            "generator_predictions.LayerNorm",
        ),
    },
    always_projects=False,
    unused=("discriminator_predictions", "embeddings_project"),
)
