"""What each family calls its settings and tensors."""

from dataclasses import replace

from edgebert_converters.checkpoint.deberta import Deberta
from edgebert_converters.checkpoint.family import Family, SavedHead
from edgebert_converters.checkpoint.roberta import Mpnet, Roberta

_EMBEDDINGS = {
    "embeddings.words": "embeddings.word_embeddings",
    "embeddings.positions": "embeddings.position_embeddings",
    "embeddings.norm": "embeddings.LayerNorm",
}
_SEGMENTS = {"embeddings.segments": "embeddings.token_type_embeddings"}


def _task_heads(classifier: SavedHead, chooser: SavedHead | None = None) -> dict[str, SavedHead]:
    return {
        "classification": classifier,
        "multiple-choice": chooser or classifier,
        "tagging": SavedHead("classifier"),
        "answering": SavedHead("qa_outputs"),
    }


_POOLED = SavedHead("classifier", "pooler.dense", hidden_in_base=True)
_BERT_WORDS = SavedHead(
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
    modules=_EMBEDDINGS | _SEGMENTS,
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
        **_task_heads(_POOLED),
        "fill-mask": _BERT_WORDS,
        "next-sentence": replace(_POOLED, output="cls.seq_relationship"),
    },
    unused=("cls",),
    irrelevant_settings=frozenset({"directionality"}),
)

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
    modules=_EMBEDDINGS,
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
        **_task_heads(SavedHead("classifier", "pre_classifier", (None, "relu"))),
        "fill-mask": SavedHead(
            "vocab_projector", "vocab_transform", ("activation", "gelu"), "vocab_layer_norm"
        ),
    },
    feed_forward_key="hidden_dim",
    # Sinusoidal positions are saved as an ordinary table.
    irrelevant_settings=frozenset({"hidden_dim", "sinusoidal_pos_embds", "tie_weights_"}),
)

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
        **_task_heads(replace(_POOLED, hidden="pooler")),
        "fill-mask": SavedHead(
            "predictions.decoder",
            "predictions.dense",
            ("hidden_act", "gelu_new"),
            "predictions.LayerNorm",
            spare_bias="predictions.bias",
        ),
        "sentence-order": replace(_POOLED, output="sop_classifier.classifier", hidden="pooler"),
    },
    # Left over from the TensorFlow release; no implementation reads them.
    irrelevant_settings=frozenset(
        {"down_scale_factor", "gap_size", "layers_to_keep", "net_structure_type"}
        | {"num_memory_blocks"}
    ),
)

ROBERTA = replace(
    BERT,
    class_prefix="Roberta",
    tensor_prefix="roberta",
    heads={
        **_task_heads(SavedHead("classifier.out_proj", "classifier.dense"), _POOLED),
        "fill-mask": SavedHead(
            "lm_head.decoder",
            "lm_head.dense",
            (None, "gelu"),
            "lm_head.layer_norm",
            spare_bias="lm_head.bias",
        ),
    },
    unused=(),
    departures=Roberta(),
)

MPNET = replace(
    ROBERTA,
    class_prefix="MPNet",
    tensor_prefix="mpnet",
    modules=_EMBEDDINGS,
    block_modules={
        **BERT.block_modules,
        "query": "attention.attn.q",
        "key": "attention.attn.k",
        "value": "attention.attn.v",
        "mix": "attention.attn.o",
        "attention_norm": "attention.LayerNorm",
    },
    departures=Mpnet(),
)

ELECTRA = replace(
    BERT,
    class_prefix="Electra",
    tensor_prefix="electra",
    settings={**BERT.settings, "heads": ("num_attention_heads", 4), "width": ("hidden_size", 256)},
    modules={**BERT.modules, "embeddings.projection": "embeddings_project"},
    heads={
        **_task_heads(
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

DEBERTA = Family(
    class_prefix="DebertaV2",
    tensor_prefix="deberta",
    settings={
        **BERT.settings,
        "layers": ("num_hidden_layers", 24),
        "heads": ("num_attention_heads", 24),
        "width": ("hidden_size", 1536),
        "norm_epsilon": ("layer_norm_eps", 1e-7),
    },
    modules={name: _EMBEDDINGS[name] for name in ("embeddings.words", "embeddings.norm")},
    block_path=BERT.block_path,
    block_modules={
        **BERT.block_modules,
        **{name: f"attention.self.{name}_proj" for name in ("query", "key", "value")},
    },
    heads={
        **_task_heads(SavedHead("classifier", "pooler.dense", ("pooler_hidden_act", "gelu"))),
        "fill-mask": _BERT_WORDS,
    },
    # Only pre-training read absolute positions, and `_weight` is v3's part of a shared table.
    unused=(
        *("lm_predictions", "mask_predictions"),
        *("embeddings.position_embeddings", "embeddings.word_embeddings._weight"),
    ),
    departures=Deberta(),
)

# Keyed by `model_type`.
FAMILIES = {
    "bert": BERT,
    "distilbert": DISTILBERT,
    "albert": ALBERT,
    "roberta": ROBERTA,
    "xlm-roberta": replace(ROBERTA, class_prefix="XLMRoberta"),
    "camembert": replace(ROBERTA, class_prefix="Camembert"),
    "electra": ELECTRA,
    "mpnet": MPNET,
    "deberta-v2": DEBERTA,
}
