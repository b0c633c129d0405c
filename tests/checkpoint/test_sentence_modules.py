"""What sentence-transformers' files add to an encoder is read, or refused by name."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import edgebert
import tiny
from edgebert import CheckpointError
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package

SETTINGS = "config_sentence_transformers.json"


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    return shutil.copytree(tiny_checkpoint("bert", "bare"), tmp_path / "copy")


def embedder(folder):
    checkpoint = load_checkpoint(str(folder))
    package(checkpoint.network, checkpoint.tokenizer, checkpoint.origin).write(folder / "m.ebert")
    return edgebert.Embedder(folder / "m.ebert", engine="numpy")


@pytest.mark.parametrize(
    ("config", "pooling"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "first"),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, "mean_sqrt_len"),
        ({"pooling_mode_weightedmean_tokens": True}, "weighted_mean"),
        ({"pooling_mode_lasttoken": True}, "last"),
        ({"pooling_mode": "lasttoken"}, "last"),
        ({"pooling_mode": ["max"]}, "max"),
    ],
)
def test_each_pooling_is_recognised(folder, config, pooling):
    tiny.save_sentence_modules(folder, config)
    assert load_checkpoint(str(folder)).network.spec.head.steps[0].mode == pooling


def test_a_prompt_pooling_dense_layers_and_normalising_apply_in_order(folder):
    pooling = {"pooling_mode": "mean", "include_prompt": False}
    tiny.save_sentence_modules(folder, pooling, [(8, "Tanh"), (4, "Identity")], normalize=True)
    first, second = (load_file(folder / f"{at}_Dense/model.safetensors") for at in (2, 3))
    save_file({"linear.weight": second["linear.weight"]}, folder / "3_Dense/model.safetensors")
    tiny.edit_json(folder / "3_Dense/config.json", bias=False)
    prompts = {"prompts": {"query": "the : "}, "default_prompt_name": "query"}
    (folder / SETTINGS).write_text(json.dumps(prompts))

    embed = embedder(folder)

    encoding = embed.tokenizer.encode("the : Is it far?")
    states = tiny.torch_output(tiny.build_model("bert", "bare"), encoding.ids, encoding.type_ids)
    vector = np.tanh(first["linear.weight"] @ states[3:].mean(axis=0) + first["linear.bias"])
    vector = second["linear.weight"] @ vector
    np.testing.assert_allclose(embed("Is it far?"), vector / np.linalg.norm(vector), atol=1e-5)
    assert embed.info["prompts"] == prompts["prompts"]


def test_its_casing_and_length_limit_overrule_the_tokenizers(folder):
    assert embedder(folder).tokenizer.ids("The") != embedder(folder).tokenizer.ids("the")
    settings = {"do_lower_case": True, "max_seq_length": 20}
    (folder / "sentence_bert_config.json").write_text(json.dumps(settings))
    embed = embedder(folder)
    assert (embed.tokenizer.ids("The"), embed.max_length) == (embed.tokenizer.ids("the"), 20)


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, r"'mean\+max'"),
        ("2_Dense/config.json", {"activation_function": "torch.nn.Sigmoid"}, "Sigmoid"),
        ("2_Dense/config.json", {"use_residual": True}, "use_residual"),
        ("2_Dense/config.json", {"bias": False}, "no known use.*2_Dense/linear.bias"),
        (SETTINGS, {"default_prompt_name": "query"}, "default_prompt_name"),
        (SETTINGS, {"prompts": ["query"]}, "prompts"),
        (SETTINGS, {"truncate_dim": "4"}, "truncate_dim"),
        ("sentence_bert_config.json", {"max_seq_length": 4}, "max_seq_length"),
    ],
)
def test_what_cannot_be_honoured_is_named(folder, file, changes, message):
    tiny.save_sentence_modules(folder, dense=[(8, "Tanh")])
    if not (folder / file).exists():
        (folder / file).write_text("{}")
    tiny.edit_json(folder / file, **changes)
    with pytest.raises(CheckpointError, match=message):
        load_checkpoint(str(folder))


def test_modules_in_another_order_or_of_another_kind_are_refused(folder):
    tiny.save_sentence_modules(folder, dense=[(8, "Tanh")], normalize=True)
    encoder, pooling, dense, normalize = json.loads((folder / "modules.json").read_text())
    for modules, message in (
        ([encoder, pooling, normalize, dense], "odd order"),
        ([encoder, dense], "odd order"),
        ([encoder, {"type": "sentence_transformers.models.LSTM"}, pooling], "LSTM"),
    ):
        (folder / "modules.json").write_text(json.dumps(modules))
        with pytest.raises(CheckpointError, match=message):
            load_checkpoint(str(folder))
