"""Properties of the int8 path, against the full-precision model."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.graphs import cpu
from edgebert_converters.packaging import engine_for
from edgebert_converters.passes.calibration import collect_statistics
from edgebert_converters.passes.quantize import dequantize, int8_plan, quantize
from edgebert_converters.passes.smoothing import smooth
from edgebert_converters.verify.samples import encode
from edgebert_runtime.encoder.numpy_ops import ACTIVATIONS
from edgebert_runtime.engines.openvino_engine import CPU_SETTINGS, read_model, shared_core
from edgebert_runtime.engines.selection import ENGINES
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Network
from strategies import any_text, sentences

MODELS = [("bert", "single_label"), ("distilbert", "multi_label"), ("albert", "regression")]
several_texts = st.lists(sentences | any_text, min_size=8, max_size=16, unique=True)


@functools.cache
def load(path, engine="auto"):
    return edgebert.load(path, engine=engine, threads=1)


def logits(model, texts):
    return np.array([prediction.logits for prediction in model.batch(texts)])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(("family", "head"), MODELS)
@given(texts=several_texts)
@settings(max_examples=15)
def test_every_engine_stays_within_the_stated_bound(tiny_file, family, head, texts):
    exact = logits(load(tiny_file(family, head, "fp32")), texts)
    outputs = [logits(load(tiny_file(family, head), engine), texts) for engine in ENGINES]
    # The limit is on the RMS of hundreds of texts; that of a handful scatters around it.
    limit = 2 * load(tiny_file(family, head)).info["report"]["logit_error_limit"]
    for output in outputs:
        assert 0 < rms(output - exact) <= limit
        assert rms(output - outputs[0]) <= limit


@pytest.mark.parametrize("engine", ENGINES)
@given(texts=several_texts, chance=st.randoms())
@settings(max_examples=15)
def test_an_answer_does_not_depend_on_its_batch_or_place(tiny_file, engine, texts, chance):
    classify, tag = load(tiny_file(), engine), load(tiny_file("bert", "tagging"), engine)
    # Reversed words have the same length, so they really share a batch.
    texts = [*texts, *(" ".join(text.split(" ")[::-1]) for text in texts), "word " * 400]
    chance.shuffle(texts)
    for text, prediction, entities in zip(
        texts, classify.batch(texts), tag.batch(texts), strict=True
    ):
        assert prediction.scores == pytest.approx(classify(text).scores, abs=1e-4)
        assert [(e.label, e.start, e.end) for e in entities] == [
            (e.label, e.start, e.end) for e in tag(text)
        ]


@given(text=sentences, padding=st.integers(1, 20), filler=st.integers(0, 99))
@settings(max_examples=15)
def test_an_answer_does_not_depend_on_padding(tiny_file, text, padding, filler):
    """Only the portable graph is ever given padding, by devices with fixed shapes."""
    path = tiny_file("bert", "single_label", "fp32")
    ids = load(path).tokenizer.encode(text, max_length=tiny.MAX_LENGTH - padding).ids
    padded = np.array([ids + [filler] * padding])
    mask = np.array([[1] * len(ids) + [0] * padding])

    def run(ids, mask):
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        return portable_graph(path)(feed)[0]

    alone = run(np.array([ids]), np.ones((1, len(ids)), np.int64))
    np.testing.assert_allclose(run(padded, mask), alone, atol=1e-5)


@functools.cache
def portable_graph(path):
    core, file = shared_core(), ModelFile.read(path)
    compiled = core.compile_model(read_model(core, file), "CPU", CPU_SETTINGS)
    return lambda feed, keep_alive=file: compiled(feed)


@given(
    matrix=arrays(
        np.float32, st.tuples(st.integers(1, 9), st.just(3)), elements=st.floats(-8, 8, width=32)
    )
)
def test_no_pair_of_weights_can_saturate_sixteen_bits(tiny_checkpoint, matrix):
    network = Network(spec_of(tiny_checkpoint()), {"block0.mix.weight": matrix})
    rounded = quantize(network, {"block0.mix": "int8"})
    weights = rounded.weights["block0.mix.weight"].astype(int)
    weights = np.vstack([weights, np.zeros((len(weights) % 2, 3), int)]).reshape(-1, 2, 3)
    worst = 255 * np.maximum(weights.clip(min=0).sum(axis=1), -weights.clip(max=0).sum(axis=1))
    assert worst.max() <= 32767
    error = np.abs(rounded.float_weight("block0.mix") - matrix)
    assert (error <= 0.501 * rounded.weights["block0.mix.scale"]).all()


@functools.cache
def spec_of(folder):
    return load_checkpoint(str(folder)).network.spec


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_smoothing_changes_nothing_until_rounding(tiny_checkpoint, family):
    checkpoint = load_checkpoint(str(tiny_checkpoint(family)))
    network, plan = checkpoint.network, int8_plan(checkpoint.network)
    rows = [encode(checkpoint.tokenizer, text, None, 32) for text in sample_texts()[:20]]
    smoothed = smooth(network, collect_statistics(network, rows), plan)
    unfolded = dequantize(quantize(smoothed, dict.fromkeys(plan, "fp32")))

    assert "block0.qkv.smooth" in smoothed.weights
    assert unfolded.weights.keys() == network.weights.keys()
    expected = engine_for(network).run(rows)
    for same in (smoothed, unfolded):
        np.testing.assert_allclose(engine_for(same).run(rows), expected, atol=1e-4)


@pytest.mark.parametrize(("kind", "deepest"), cpu._DEEPEST.items())
def test_no_activation_goes_below_the_floor_that_stands_in_for_its_sign(kind, deepest):
    lowest = ACTIVATIONS[kind](np.linspace(-8, 0, 10_000)).min()
    assert -deepest <= lowest <= -deepest + 0.002
