"""The float model is what every file is judged by, so it is itself held to transformers."""

import numpy as np
import pytest

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package
from edgebert_converters.verify.samples import encode
from edgebert_runtime.encoder.relative import rows_by_offset
from edgebert_runtime.engines.selection import ENGINES, open_engine
from edgebert_runtime.format.schema import check_tensors
from edgebert_runtime.format.spec import Relative

pytestmark = pytest.mark.slow

TEXTS = [
    ("Ada loves Paris.", None),
    ("Bob hates Paris.", None),
    ("", None),
    ("Is it far?", "The station is two minutes from the hotel."),
    ("word " * 100, None),
    ("A [PAD] and an [UNK] that are typed: [PAD] [MASK].", None),
]


def assert_matches_transformers(folder, model, task=None):
    checkpoint = load_checkpoint(str(folder), task=task)
    network = checkpoint.network
    file = package(network, checkpoint.tokenizer, checkpoint.origin)
    check_tensors(file.network())
    assert file.network().is_consistent()
    rows = [encode(checkpoint.tokenizer, *text, tiny.MAX_LENGTH) for text in TEXTS]
    wanted = [tiny.torch_output(model, row.ids, row.type_ids, task) for row in rows]
    for engine in ENGINES:
        outputs = open_engine(file, "cpu", engine, 1).run(rows)
        for output, expected in zip(outputs, wanted, strict=True):
            if task == "fill-mask":
                decoder = network.float_weight(network.decoder)
                output = output @ decoder.T + network.weights["head.decoder.bias"]
            np.testing.assert_allclose(output, expected, atol=1e-4, rtol=0, err_msg=engine)
    return checkpoint


# These are read alike, and differ only in what is made of the outputs.
LIKE_SINGLE_LABEL = ("multi_label", "regression", "reranking")
OWNERS = {"next-sentence": "bert", "sentence-order": "albert"}


@pytest.mark.parametrize(
    ("family", "head"),
    [
        (family, head)
        for family in tiny.ALL_FAMILIES
        for head in (*tiny.HEADS, *tiny.TASK_HEADS)
        if OWNERS.get(head, family) == family
        and (family in tiny.FAMILIES or head not in LIKE_SINGLE_LABEL)
    ],
)
def test_each_family_and_head(tmp_path, family, head):
    model = tiny.save_checkpoint(tmp_path, family, head)
    assert_matches_transformers(tmp_path, model, tiny.task_of(head))


@pytest.mark.parametrize("family", ["bert", "roberta", "electra", "modernbert"])
def test_a_decoder_is_stored_only_if_it_is_not_the_word_table(tmp_path, family):
    for tied in (True, False):
        model = tiny.save_checkpoint(tmp_path, family, "fill-mask", tie_word_embeddings=tied)
        network = assert_matches_transformers(tmp_path, model, "fill-mask").network
        assert network.has("head.decoder") != tied


def test_modernberts_decoder_may_have_no_bias(tmp_path):
    model = tiny.save_checkpoint(tmp_path, "modernbert", "fill-mask", decoder_bias=False)
    assert_matches_transformers(tmp_path, model, "fill-mask")


def test_modernberts_settings_as_transformers_4_wrote_them(tmp_path):
    thetas = {"global_rope_theta": 300, "local_rope_theta": 20.0, "global_attn_every_n_layers": 2}
    model = tiny.save_checkpoint(tmp_path, "modernbert", **thetas)
    # One published model states a kind of position that nothing reads.
    old = {"rope_parameters": None, "layer_types": None, "position_embedding_type": "relative_key"}
    tiny.edit_json(tmp_path / "config.json", **thetas, **old)
    assert not assert_matches_transformers(tmp_path, model).notes


def test_debertas_own_masked_word_head(tmp_path):
    model = tiny.save_checkpoint(tmp_path, "deberta-v3", "fill-mask", legacy=False)
    assert_matches_transformers(tmp_path, model, "fill-mask")


@pytest.mark.parametrize(("buckets", "distance"), [(256, 512), (16, 48), (32, 128), (0, 20)])
def test_debertas_buckets_at_every_distance(buckets, distance):
    import torch
    from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

    relative, behind = Relative(("keys",), buckets, distance), -torch.arange(-1024, 1025)
    signed = make_log_bucket_position(behind, buckets, distance) if buckets else behind
    expected = (signed + relative.rows // 2).clamp(0, relative.rows - 1)
    assert rows_by_offset(relative, 1024).tolist() == expected.tolist()


def test_mpnets_buckets_at_every_distance():
    import torch
    from transformers.models.mpnet.modeling_mpnet import MPNetEncoder

    expected = MPNetEncoder.relative_position_bucket(torch.arange(-512, 513))
    assert rows_by_offset(Relative(("bias",), 32, 128), 512).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {"hidden_act": "relu", "layer_norm_eps": 0.1}),
        ("bert", {"hidden_act": "silu", "num_attention_heads": 4}),
        ("bert", {"hidden_act": "gelu_new", "num_hidden_layers": 1}),
        ("distilbert", {"activation": "relu", "sinusoidal_pos_embds": True}),
        ("albert", {"num_hidden_layers": 5, "num_hidden_groups": 2, "inner_group_num": 2}),
        ("roberta", {"pad_token_id": 1, "max_position_embeddings": 50, "type_vocab_size": 2}),
        ("electra", {"embedding_size": 32, "hidden_act": "relu"}),
        ("deberta-v2", {"num_hidden_layers": 1, "conv_kernel_size": 5, "conv_act": "tanh"}),
        ("deberta-v3", {"share_att_key": False, "norm_rel_ebd": "none", "type_vocab_size": 2}),
        ("deberta-v3", {"pos_att_type": ["p2c"], "position_biased_input": True}),
        (
            "deberta-v3",
            {"pos_att_type": "c2p", "position_buckets": -1, "max_relative_positions": 8},
        ),
        ("deberta-v3", {"relative_attention": False, "norm_rel_ebd": "none"}),
        ("deberta-v3", {"pooler_hidden_act": "tanh"}),
        ("modernbert", {"classifier_pooling": "cls", "classifier_activation": "silu"}),
        ("modernbert", {"classifier_pooling": "cls", "global_attn_every_n_layers": 2}),
        ("modernbert", {"attention_bias": True, "norm_bias": True, "local_attention": 7}),
        ("modernbert", {"mlp_bias": True, "classifier_bias": True, "hidden_activation": "silu"}),
        ("modernbert", {"local_rope_theta": 50.0, "global_rope_theta": 7, "norm_eps": 0.1}),
        ("modernbert", {"intermediate_size": 37, "num_attention_heads": 8}),
    ],
)
def test_settings_are_honoured(tmp_path, family, settings):
    assert_matches_transformers(tmp_path, tiny.save_checkpoint(tmp_path, family, **settings))


@pytest.mark.parametrize("head", ["single_label", "multi_label", "regression"])
def test_each_head_gets_its_own_activation(tiny_file, head):
    classify = edgebert.Classifier(tiny_file("bert", head, "fp32"))
    encoding = classify.tokenizer.encode("Is it far?", "Not at all.")
    logits = tiny.torch_output(tiny.build_model("bert", head), encoding.ids, encoding.type_ids)
    expected = {
        "single_label": np.exp(logits) / np.exp(logits).sum(),
        "multi_label": 1 / (1 + np.exp(-logits)),
        "regression": logits,
    }[head]

    prediction = classify("Is it far?", pair="Not at all.")

    assert list(prediction.scores.values()) == pytest.approx(expected, abs=1e-4)
    assert prediction.logits == pytest.approx(logits, abs=1e-4)
    assert prediction.label == classify.labels[logits.argmax()]
    assert prediction.value == (pytest.approx(logits[0], abs=1e-4) if len(logits) == 1 else None)
