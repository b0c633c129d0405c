"""DistilBERT: no segments, and names of its own."""

from edgebert_converters.checkpoint.families.bert import EMBEDDINGS
from edgebert_converters.checkpoint.families.family import Family, SavedHead, task_heads

DISTILBERT = Family(
    class_prefix="DistilBert",
    tensor_prefix="distilbert",
    settings={
        "layers": ("n_layers", 6),
        "heads": ("n_heads", 12),
        "width": ("dim", 768),
        "positions": ("max_position_embeddings", 512),
        "activation": ("activation", "gelu"),
        "norm_epsilon": (None, 1e-12),
    },
    modules=EMBEDDINGS,
    block_path="transformer.layer.{group}",
    block_modules={
        "query": "attention.q_lin",
        "key": "attention.k_lin",
        "value": "attention.v_lin",
        "mix": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "expand": "ffn.lin1",
        "contract": "ffn.lin2",
        "output_norm": "output_layer_norm",
    },
    heads={
        **task_heads(SavedHead("classifier", "pre_classifier", (None, "relu"))),
        "fill-mask": SavedHead(
            "vocab_projector", "vocab_transform", ("activation", "gelu"), "vocab_layer_norm"
        ),
    },
    feed_forward_key="hidden_dim",
    # Sinusoidal positions are saved as an ordinary table.
    irrelevant_settings=frozenset({"hidden_dim", "sinusoidal_pos_embds", "tie_weights_"}),
)
