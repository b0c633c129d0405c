"""The float model is what every file is judged by, so it is itself held to transformers."""

import numpy as np
import pytest

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package
from edgebert_converters.verify.samples import encode
from edgebert_runtime.batching import run_rows
from edgebert_runtime.engines.selection import ENGINES, open_engine

TEXTS = [
    ("Ada loves Paris.", None),
    ("Bob hates Paris.", None),
    ("", None),
    ("Is it far?", "The station is two minutes from the hotel."),
    ("word " * 100, None),
]


def assert_matches_transformers(folder, model):
    checkpoint = load_checkpoint(str(folder))
    file = package(checkpoint.network, checkpoint.tokenizer, checkpoint.origin)
    rows = [encode(checkpoint.tokenizer, *text, tiny.MAX_LENGTH) for text in TEXTS]
    for engine in ENGINES:
        outputs = run_rows(open_engine(file, "cpu", engine, 1).run, rows)
        for row, output in zip(rows, outputs, strict=True):
            expected = tiny.torch_output(model, row.ids, row.type_ids)
            np.testing.assert_allclose(output, expected, atol=1e-4, rtol=0, err_msg=engine)


@pytest.mark.parametrize("head", tiny.HEADS)
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_each_family_and_head(tmp_path, family, head):
    assert_matches_transformers(tmp_path, tiny.save_checkpoint(tmp_path, family, head))


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {"hidden_act": "relu", "layer_norm_eps": 0.1}),
        ("bert", {"hidden_act": "silu", "num_attention_heads": 4}),
        ("bert", {"hidden_act": "gelu_new", "num_hidden_layers": 1}),
        ("distilbert", {"activation": "relu", "sinusoidal_pos_embds": True}),
        ("albert", {"num_hidden_layers": 5, "num_hidden_groups": 2, "inner_group_num": 2}),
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
