"""Checkpoints that say little about themselves, or hold several heads."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import edgebert
import tiny
from edgebert import CheckpointError
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package


@pytest.fixture
def copy_of(tiny_checkpoint, tmp_path):
    return lambda *kind: shutil.copytree(tiny_checkpoint(*kind), tmp_path / "copy")


def assert_same_network(folder, original, **options):
    found, expected = (load_checkpoint(str(f), **options).network for f in (folder, original))
    assert found.spec == expected.spec
    np.testing.assert_equal(dict(found.weights), dict(expected.weights))


def edit_tensors(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


@pytest.mark.parametrize("family", ["bert", "albert", "xlm-roberta", "deberta-v3", "modernbert"])
def test_the_class_tells_the_family(copy_of, tiny_checkpoint, family):
    folder = copy_of(family)
    tiny.edit_json(folder / "config.json", model_type=None)
    assert_same_network(folder, tiny_checkpoint(family))


@pytest.mark.parametrize(
    ("family", "prefixed"),
    [("roberta", True), ("electra", True), ("bert", False), ("mpnet", False), ("albert", False)],
)
def test_the_tensors_tell_the_family(copy_of, tiny_checkpoint, family, prefixed):
    folder = copy_of(family, "bare")
    tiny.edit_json(folder / "config.json", model_type=None, architectures=None)
    if not prefixed:
        edit_tensors(folder, lambda old: {n.removeprefix(f"{family}."): t for n, t in old.items()})
    assert_same_network(folder, tiny_checkpoint(family, "bare"))


def test_a_roberta_without_its_name_is_not_taken_for_bert(copy_of):
    folder = copy_of("roberta", "bare")
    tiny.edit_json(folder / "config.json", model_type=None, architectures=None)
    edit_tensors(folder, lambda old: {n.removeprefix("roberta."): t for n, t in old.items()})
    with pytest.raises(CheckpointError, match="model_type is None"):
        load_checkpoint(str(folder))


def test_the_layout_of_the_first_releases(copy_of, tiny_checkpoint):
    import torch

    folder = copy_of("bert", "next-sentence")
    tensors = load_file(folder / "model.safetensors")
    tensors["cls.predictions.decoder.weight"] = tensors["bert.embeddings.word_embeddings.weight"]
    renamed = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): torch.tensor(t)
        for name, t in tensors.items()
    }
    torch.save(renamed, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    tiny.edit_json(folder / "config.json", model_type=None, architectures=None, layer_norm_eps=None)
    (folder / "config.json").rename(folder / "bert_config.json")
    for name in ("model.safetensors", "tokenizer_config.json"):
        (folder / name).unlink()
    for task in (None, "fill-mask", "next-sentence"):
        assert_same_network(folder, tiny_checkpoint("bert", "next-sentence"), task=task)


def test_what_deberta_keeps_from_pretraining_is_set_aside(copy_of, tiny_checkpoint):
    folder = copy_of("deberta-v3", "bare")
    spare = ["deberta.embeddings.position_embeddings.weight", "mask_predictions.dense.weight"]
    spare += ["deberta.embeddings.word_embeddings._weight", "lm_predictions.lm_head.bias"]
    edit_tensors(folder, lambda old: old | {name: np.ones(2, np.float32) for name in spare})
    assert_same_network(folder, tiny_checkpoint("deberta-v3", "bare"))


@pytest.mark.parametrize(
    ("family", "head", "task", "note"),
    [
        ("bert", "next-sentence", "embedding", 'task="fill-mask" or task="next-sentence".'),
        ("albert", "sentence-order", "embedding", 'task="fill-mask" or task="sentence-order".'),
        ("bert", "fill-mask", "embedding", 'give task="fill-mask".'),
        ("bert", "answering", "answering", ""),
        ("bert", "multiple-choice", "multiple-choice", ""),
    ],
)
def test_the_default_task_and_the_heads_it_leaves(tiny_checkpoint, family, head, task, note):
    checkpoint = load_checkpoint(str(tiny_checkpoint(family, head)))
    assert checkpoint.network.spec.head.task == task
    assert [found.endswith(note) for found in checkpoint.notes] == [True] * bool(note)


def test_a_next_sentence_model_is_a_classifier_by_default(copy_of):
    folder = copy_of("bert", "next-sentence")
    tiny.edit_json(folder / "config.json", architectures=["BertForNextSentencePrediction"])
    head = load_checkpoint(str(folder)).network.spec.head
    assert (head.task, head.labels) == ("classification", ("is_next", "not_next"))


@pytest.mark.parametrize(
    ("family", "head", "options", "message"),
    [
        ("bert", "fill-mask", {"task": "next-sentence"}, "no trained next-sentence head"),
        ("bert", "next-sentence", {"task": "sentence-order"}, "no trained sentence-order head"),
        ("bert", "bare", {"task": "answering"}, "no trained answering head"),
        ("bert", "regression", {"task": "multiple-choice"}, "no trained multiple-choice head"),
        ("bert", "single_label", {"task": "fill-mask"}, "no trained fill-mask head"),
        ("bert", "single_label", {"task": "reranking"}, "1 or 2 outputs, and it has 3"),
        ("bert", "answering", {"labels": ["a", "b"]}, "answering has none to name"),
    ],
)
def test_a_head_that_it_lacks_is_refused(tiny_checkpoint, family, head, options, message):
    with pytest.raises(CheckpointError, match=message):
        load_checkpoint(str(tiny_checkpoint(family, head)), **options)


@pytest.mark.parametrize(
    ("family", "head", "changes", "message"),
    [
        ("bert", "fill-mask", {"tie_word_embeddings": False}, "missing.*decoder.weight"),
        ("electra", "multiple-choice", {"summary_type": "mean"}, "summary_type is 'mean'"),
        ("roberta", "single_label", {"pad_token_id": "1"}, "pad_token_id"),
        ("roberta", "single_label", {"architectures": ["BertModel"]}, "not one of"),
        ("deberta-v2", "tagging", {"conv_groups": 2}, "conv_groups"),
        ("deberta-v2", "tagging", {"conv_kernel_size": None}, "no known use.*conv"),
        ("modernbert", "tagging", {"rope_scaling": {"rope_type": "yarn"}}, "positions are scaled"),
        ("modernbert", "tagging", {"rope_parameters": 5}, "positions are scaled"),
        ("modernbert", "tagging", {"layer_types": ["full_attention"]}, "layer_types must"),
        ("modernbert", "tagging", {"classifier_pooling": "max"}, "cls or mean"),
        ("modernbert", "tagging", {"is_causal": True}, "a decoder"),
        ("modernbert", "tagging", {"num_attention_heads": 32}, "an even size"),
        ("modernbert", "tagging", {"mlp_bias": True}, "missing.*mlp.Wi.bias"),
        ("deberta-v3", "single_label", {"embedding_size": 16}, "embedding_size"),
        ("deberta-v3", "single_label", {"max_relative_positions": 9}, "position_buckets"),
        ("deberta-v3", "single_label", {"position_buckets": 8}, "does not fit.*rel_embeddings"),
        ("deberta-v3", "single_label", {"model_type": "deberta"}, "model_type is 'deberta'"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(copy_of, family, head, changes, message):
    folder = copy_of(family, head)
    tiny.edit_json(folder / "config.json", **changes)
    with pytest.raises(CheckpointError, match=message):
        load_checkpoint(str(folder), task=tiny.task_of(head))


@pytest.mark.parametrize(("family", "head"), [("deberta-v2", "tagging"), ("mpnet", "fill-mask")])
def test_a_missing_tensor_is_refused_whichever_it_is(copy_of, family, head):
    folder = copy_of(family, head)
    tensors = load_file(folder / "model.safetensors")
    for name in (name for name in tensors if ".layer.1." not in name):
        save_file({n: t for n, t in tensors.items() if n != name}, folder / "model.safetensors")
        with pytest.raises(CheckpointError):
            load_checkpoint(str(folder), task=tiny.task_of(head))


def test_reranking_can_be_turned_on_and_off_in_a_file(tiny_checkpoint, tmp_path):
    path = tmp_path / "model.ebert"
    checkpoint = load_checkpoint(str(tiny_checkpoint("bert", "reranking")), task="reranking")
    package(checkpoint.network, checkpoint.tokenizer, checkpoint.origin).write(path)
    assert isinstance(edgebert.load(path, engine="numpy"), edgebert.Reranker)
    for task, reranks in ((None, True), ("classification", False), ("reranking", True)):
        assert load_checkpoint(str(path), task=task).network.spec.head.reranks == reranks
    with pytest.raises(CheckpointError, match="its task is classification"):
        load_checkpoint(str(path), task="next-sentence")
