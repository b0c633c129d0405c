import contextlib
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import edgebert
import tiny
from edgebert import CheckpointError, InputError, ModelFileError
from edgebert_converters.checkpoint.load import load_checkpoint


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    return shutil.copytree(tiny_checkpoint(), tmp_path / "copy")


def refusal(folder, **options):
    with pytest.raises(CheckpointError) as caught:
        load_checkpoint(str(folder), **options)
    return str(caught.value)


def test_every_reason_is_listed_before_the_weights_are_needed(folder):
    (folder / "model.safetensors").unlink()
    (folder / "vocab.txt").unlink()
    tiny.edit_json(
        folder / "config.json",
        hidden_act="mish",
        position_embedding_type="relative_key",
        is_decoder=True,
        auto_map={"AutoModel": "mine.Model"},
    )
    message = refusal(folder, max_length=9999)
    reasons = ["mish", "relative_key", "is_decoder", "auto_map", "vocab.txt", "max_length="]
    assert [reason for reason in reasons if reason not in message] == []
    assert "safetensors" not in message


def test_every_faulty_tensor_is_named(folder):
    tensors = load_file(folder / "model.safetensors")
    del tensors["bert.pooler.dense.bias"]
    tensors["crf.transitions"] = np.ones((3, 3), np.float32)
    tensors["classifier.bias"] = np.array([0, np.nan, 0], np.float32)
    tensors["bert.embeddings.LayerNorm.bias"] = np.ones(31, np.float32)
    save_file(tensors, folder / "model.safetensors")
    message = refusal(folder)
    assert "are missing: ['pooler.dense.bias']" in message
    assert "no known use: ['crf.transitions']" in message
    assert "NaN or infinity: ['classifier.bias']" in message
    assert "configuration: ['embeddings.LayerNorm.bias']" in message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "gpt2"}, "model_type is 'gpt2'"),
        ({"architectures": ["BertWithCrf"]}, "BertWithCrf"),
        ({"architectures": None}, "give task="),
        ({"num_hidden_layers": 1}, "no known use"),
        ({"num_hidden_layers": 10**9}, "more than 1000 layers"),
        ({"hidden_size": 2 * 10**12}, "does not fit"),
        ({"max_position_embeddings": 512}, "position table"),
        ({"id2label": {"0": "a", "1": "a", "2": "b"}}, "repeated"),
        ({"id2label": {"1": "a", "2": "b", "3": "c"}}, "id2label"),
        ({"id2label": {"0": "a", "1": "b"}}, "labels="),
    ],
)
def test_a_configuration_that_cannot_be_trusted(folder, changes, message):
    tiny.edit_json(folder / "config.json", **changes)
    with pytest.raises(CheckpointError, match=message):
        load_checkpoint(str(folder))


@pytest.mark.parametrize("family", ["bert", "roberta", "deberta-v2"])
def test_no_value_in_a_configuration_causes_a_crash(tiny_checkpoint, tmp_path, family):
    folder = shutil.copytree(tiny_checkpoint(family), tmp_path / "copy")
    config, loaded = json.loads((folder / "config.json").read_text()), 0
    for key in [*config, "num_labels"]:
        for value in (None, -1, 0, 1.5, 10**12, "x", [], [1], {"a": 1}, True, float("inf")):
            (folder / "config.json").write_text(json.dumps({**config, key: value}))
            with contextlib.suppress(CheckpointError):
                loaded += len(load_checkpoint(str(folder)).network.spec.layers) == 2
    assert loaded > 50  # most settings are irrelevant


def test_an_unknown_setting_is_named(folder):
    assert load_checkpoint(str(folder)).notes == ()
    tiny.edit_json(folder / "config.json", pre_norm=True)
    assert "pre_norm" in load_checkpoint(str(folder)).notes[0]


def test_a_tokenizer_from_another_model(folder):
    with (folder / "vocab.txt").open("a", encoding="utf-8") as vocabulary:
        vocabulary.write("onetoomany\n")
    assert "embedding table only" in refusal(folder)


@pytest.mark.parametrize("options", [{"task": "classification"}, {"labels": ["no", "yes"]}])
def test_a_random_head_is_never_added(tiny_checkpoint, options):
    assert "edgebert train" in refusal(tiny_checkpoint("bert", "bare"), **options)


def test_a_bare_encoder_is_no_classifier(tiny_file):
    with pytest.raises(ModelFileError, match="edgebert train"):
        edgebert.Classifier(tiny_file("albert", "bare"))


def test_labels_task_and_length_can_be_given(folder):
    tiny.edit_json(folder / "config.json", id2label=None, label2id=None, architectures=None)
    unnamed = load_checkpoint(str(folder), task="classification").network.spec
    assert "labels=" in load_checkpoint(str(folder), task="classification").notes[0]
    named = load_checkpoint(str(folder), task="classification", labels="xyz", max_length=16)
    assert (unnamed.head.labels, unnamed.max_length) == (("LABEL_0", "LABEL_1", "LABEL_2"), 48)
    assert (named.network.spec.head.labels, named.network.spec.max_length) == (tuple("xyz"), 16)


def test_the_files_choose_the_tokenizer_not_the_family(tiny_checkpoint):
    checkpoint = load_checkpoint(str(tiny_checkpoint("albert")))
    assert checkpoint.network.spec.family == "albert"
    assert checkpoint.tokenizer.description["kind"] == "wordpiece"


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "int2"},
        {"min_agreement": 99},
        {"task": "chat"},
        {"labels": "abc"},
        {"data": [" "]},
        {"data": [1]},
        {"data": "no-such-file.txt"},
    ],
)
def test_bad_options_write_nothing(tiny_checkpoint, tmp_path, options):
    with pytest.raises(InputError):
        edgebert.convert(tiny_checkpoint(), tmp_path / "out.ebert", **options)
    assert list(tmp_path.iterdir()) == []
