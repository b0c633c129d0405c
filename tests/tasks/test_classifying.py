import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given, settings

import edgebert
import tiny
from edgebert import InputError
from edgebert_runtime.engines.batching import TOKENS_PER_BATCH
from edgebert_runtime.text import windows
from strategies import any_text

ROOM = tiny.MAX_LENGTH - 2


@pytest.fixture(scope="module")
def classify(tiny_file):
    return edgebert.Classifier(tiny_file(), engine="onnxruntime", threads=1)


@pytest.fixture
def seen(classify, monkeypatch):
    """The batches that reach the engine."""
    engine = classify._engine._choice.engine
    batches, run = [], engine._run_batch
    monkeypatch.setattr(
        engine, "_run_batch", lambda ids, types: batches.append(ids) or run(ids, types)
    )
    return batches


def test_a_prediction_is_a_frozen_plain_record(classify):
    prediction = classify("Loved it.")
    assert prediction.score == max(prediction.scores.values())
    assert sum(prediction.scores.values()) == pytest.approx(1)
    assert prediction.labels == (prediction.label,)
    assert json.loads(json.dumps(dataclasses.asdict(prediction)))["label"] == prediction.label
    with pytest.raises(dataclasses.FrozenInstanceError):
        prediction.label = "other"


def test_many_labels_follow_the_threshold(tiny_file):
    classify = edgebert.Classifier(tiny_file("distilbert", "multi_label"))
    scores = classify("Loved it.").scores
    ranked = sorted(scores, key=scores.get, reverse=True)
    assert classify("Loved it.", threshold=0).labels == tuple(ranked)
    assert classify("Loved it.", threshold=scores[ranked[1]]).labels == tuple(ranked[:2])
    assert classify("Loved it.").labels == tuple(name for name in ranked if scores[name] >= 0.5)


def test_truncation_is_reported_from_the_first_token_too_many(classify):
    fits, cut = classify("a " * ROOM), classify("a " * ROOM + "b", windows=False)
    assert (fits.truncated, cut.truncated) == (False, True)
    assert cut.logits == fits.logits
    assert classify("a", pair="b " * ROOM, windows=False).truncated


def test_windows_read_the_end_of_a_long_text(classify, seen):
    text = "a " * 200 + "b"
    whole = classify(text)
    windows = np.concatenate(seen)
    assert not whole.truncated
    assert classify.tokenizer.ids("b")[0] in windows[-1]
    parts = [classify("a " * ROOM).logits] * (len(windows) - 1) + [
        classify(text[-2 * ROOM :]).logits
    ]
    assert whole.logits == pytest.approx(np.mean(parts, axis=0), abs=1e-5)


def test_one_window_is_enough_for_one_of_many_labels(tiny_file):
    classify = edgebert.Classifier(tiny_file("distilbert", "multi_label"))
    text = "a " * ROOM + "b"
    expected = np.maximum(classify(text[:-2]).logits, classify(text[2:]).logits)
    assert classify(text).logits == pytest.approx(expected, abs=1e-5)


def test_the_longer_text_of_a_pair_slides(classify, seen):
    question = classify.tokenizer.ids("b c")
    assert not classify("b c", pair="a " * 100).truncated
    assert [row[1:3].tolist() for row in np.concatenate(seen)] == [question] * 3


def test_two_long_texts_are_both_read_to_their_ends(classify, seen):
    assert not classify("b " * 90 + "c", pair="a " * 200 + "d").truncated
    assert set(classify.tokenizer.ids("c d")) < set(np.concatenate(seen).ravel().tolist())


def test_batches_are_by_length_and_bounded(classify, seen):
    texts = ["a " * (number % 7) for number in range(3000)]
    results = classify.batch(iter(texts))
    assert max(batch.size for batch in seen) <= TOKENS_PER_BATCH
    assert len(seen) < 100
    assert [r.logits for r in results[:14]] == [
        pytest.approx(classify(text).logits, abs=1e-5) for text in texts[:14]
    ]
    assert classify.batch([]) == []


@given(text=any_text)
@settings(max_examples=50)
def test_any_text_gets_an_answer(classify, text):
    assert classify(text).label in classify.labels


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model(None),
        lambda model: model(b"secret"),
        lambda model: model(["secret"]),
        lambda model: model.batch("secret"),
        lambda model: model.batch(b"secret"),
        lambda model: model.batch(None),
        lambda model: model.batch({"secret"}),
        lambda model: model.batch(["secret", None]),
    ],
)
@pytest.mark.parametrize("head", ["single_label", "tagging", "bare"])
def test_what_is_not_text_is_refused_without_quoting_it(tiny_file, head, call):
    with pytest.raises(InputError, match="must be a") as caught:
        call(edgebert.load(tiny_file("bert", head), engine="numpy"))
    assert "secret" not in str(caught.value)


def test_bad_options_are_refused(classify, tiny_file):
    with pytest.raises(InputError, match="2 texts and 1 pairs"):
        classify.batch(["a", "b"], pairs=["c"])
    with pytest.raises(InputError, match="threshold"):
        classify("a", threshold=50)
    for options in ({"engine": "cuda"}, {"device": "tpu"}, {"threads": 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            edgebert.load(tiny_file(), **options)


def test_a_model_without_segments_for_a_pair_refuses_one(tmp_path):
    tiny.save_checkpoint(tmp_path, type_vocab_size=1)
    edgebert.convert(tmp_path, tmp_path / "single.ebert", precision="fp32")
    with pytest.raises(InputError, match="single texts"):
        edgebert.load(tmp_path / "single.ebert", engine="openvino")("a", pair="b")


def test_a_text_past_the_limit_is_refused(classify, monkeypatch):
    monkeypatch.setattr(windows, "MAX_CHARACTERS", 1000)
    assert classify("a " * 500, windows=False).truncated
    with pytest.raises(InputError, match="1,000 characters"):
        classify("a " * 501)


def test_a_bare_encoder_gives_vectors(tiny_file):
    embed = edgebert.load(tiny_file("bert", "bare"))
    tokens = embed.tokens("the of")
    assert tokens.offsets == [(0, 0), (0, 3), (4, 6), (0, 0)]
    matrix = np.array(embed.batch(["a", "the of"]))
    np.testing.assert_allclose(matrix[1], tokens.vectors.mean(axis=0), atol=1e-6)
    assert embed("a " * 99, windows=False).truncated
