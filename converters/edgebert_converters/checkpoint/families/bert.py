"""BERT. The other families are described by how they differ from it."""

from dataclasses import replace

from edgebert_converters.checkpoint.families.family import Family, SavedHead, task_heads

EMBEDDINGS = {
    "embeddings.words": "embeddings.word_embeddings",
    "embeddings.positions": "embeddings.position_embeddings",
    "embeddings.norm": "embeddings.LayerNorm",
}
POOLED_HEAD = SavedHead("classifier", "pooler.dense", hidden_in_base=True)
WORD_HEAD = SavedHead(
    "cls.predictions.decoder",
    "cls.predictions.transform.dense",
    ("hidden_act", "gelu"),
    "cls.predictions.transform.LayerNorm",
    spare_bias="cls.predictions.bias",
)

BERT = Family(
    class_prefix="Bert",
    tensor_prefix="bert",
    settings={
        "layers": ("num_hidden_layers", 12),
        "heads": ("num_attention_heads", 12),
        "width": ("hidden_size", 768),
        "positions": ("max_position_embeddings", 512),
        "activation": ("hidden_act", "gelu"),
        "norm_epsilon": ("layer_norm_eps", 1e-12),
    },
    modules={**EMBEDDINGS, "embeddings.segments": "embeddings.token_type_embeddings"},
    block_path="encoder.layer.{group}",
    block_modules={
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "mix": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "expand": "intermediate.dense",
        "contract": "output.dense",
        "output_norm": "output.LayerNorm",
    },
    heads={
        **task_heads(POOLED_HEAD),
        "fill-mask": WORD_HEAD,
        "next-sentence": replace(POOLED_HEAD, output="cls.seq_relationship"),
    },
    unused=("cls",),
    irrelevant_settings=frozenset({"directionality"}),
)
