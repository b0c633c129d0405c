"""What each family calls its settings and tensors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from edgebert_runtime.spec import Activation


@dataclass(frozen=True)
class Family:
    class_prefix: str
    # Our name for a setting -> its key in config.json (None if fixed) and transformers' default.
    settings: Mapping[str, tuple[str | None, object]]
    # Our name for a module -> the checkpoint's, without the base model's prefix.
    modules: Mapping[str, str]
    block_path: str
    block_modules: Mapping[str, str]
    pooler: str
    pooler_activation: Activation = "tanh"
    # Modules of pre-training heads, which no task here reads.
    unused: tuple[str, ...] = ()
    irrelevant_settings: frozenset[str] = field(default_factory=frozenset)


_EMBEDDINGS = {
    "embeddings.words": "embeddings.word_embeddings",
    "embeddings.positions": "embeddings.position_embeddings",
    "embeddings.norm": "embeddings.LayerNorm",
}
_SEGMENTS = {"embeddings.segments": "embeddings.token_type_embeddings"}

BERT = Family(
    class_prefix="Bert",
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
    pooler="pooler.dense",
    unused=("cls",),
    irrelevant_settings=frozenset({"directionality"}),
)

DISTILBERT = Family(
    class_prefix="DistilBert",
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
    pooler="pre_classifier",
    pooler_activation="relu",
    unused=("vocab_transform", "vocab_layer_norm", "vocab_projector"),
    # Sinusoidal positions are saved as an ordinary table.
    irrelevant_settings=frozenset({"hidden_dim", "sinusoidal_pos_embds", "tie_weights_"}),
)

ALBERT = Family(
    class_prefix="Albert",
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
    pooler="pooler",
    unused=("predictions", "sop_classifier"),
    # Left over from the TensorFlow release; no implementation reads them.
    irrelevant_settings=frozenset(
        {"down_scale_factor", "gap_size", "layers_to_keep", "net_structure_type"}
        | {"num_memory_blocks"}
    ),
)

# Keyed by `model_type`, which is also the prefix of the base model's tensors.
FAMILIES = {"bert": BERT, "distilbert": DISTILBERT, "albert": ALBERT}
