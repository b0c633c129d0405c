"""Adapters that peft saved give what peft and transformers give."""

import json
import shutil

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.numpy import load_file, save_file
from saved_folders import (
    TEXTS,
    assert_same,
    notes,
    opened,
    our_logits,
    refusal,
    save,
    sentence_model,
    their_logits,
)

import edgebert
import tiny
from edgebert_converters.checkpoint.load import load_checkpoint
from processes import python

pytestmark = pytest.mark.filterwarnings("ignore:Setting `save_embedding_layers`")
CLASSIFIER = transformers.AutoModelForSequenceClassification


def as_if_trained(model):
    torch.manual_seed(1)
    with torch.no_grad():
        for tensor in model.parameters():
            if tensor.requires_grad:
                tensor += 0.1 * torch.randn_like(tensor)
    return model.eval()


def save_adapter(base, folder, kind=CLASSIFIER, loading=None, **settings):
    settings = {"task_type": "SEQ_CLS", "target_modules": ["query", "value"], "r": 4, **settings}
    model = kind.from_pretrained(base, **loading or {})
    model = as_if_trained(peft.get_peft_model(model, peft.LoraConfig(**settings)))
    model.save_pretrained(folder)
    return model


@pytest.fixture
def adapter(tiny_checkpoint, tmp_path):
    save_adapter(tiny_checkpoint(), tmp_path / "adapter")
    return tmp_path / "adapter"


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {"use_rslora": True, "lora_alpha": 3}),
        ("bert", {"rank_pattern": {"query": 2}, "alpha_pattern": {r"^bert.*\.1\..*value": 20}}),
        ("bert", {"modules_to_save": ["pooler", "LayerNorm"], "bias": "all"}),
        ("bert", {"target_modules": ["word_embeddings", "position_embeddings", "key"]}),
        ("bert", {"lora_bias": True, "bias": "lora_only", "layers_to_transform": [1]}),
        ("bert", {"task_type": None, "target_modules": ["dense", "classifier"]}),
        ("roberta", {"target_modules": ["dense"]}),
        *((name, {"target_modules": "all-linear"}) for name in ("distilbert", "albert")),
        ("deberta-v2", {"target_modules": ["query_proj", "conv.conv"]}),
        ("modernbert", {"target_modules": ["Wqkv", "Wi", "Wo"]}),
    ],
)
def test_an_adapter_alone_is_merged_into_the_base_that_it_names(
    tiny_checkpoint, tmp_path, family, settings
):
    base, folder = tiny_checkpoint(family), tmp_path / "adapter"
    wanted = their_logits(save_adapter(base, folder, **settings), base)
    assert abs(wanted - their_logits(CLASSIFIER.from_pretrained(base), base)).max() > 0.05
    classify = opened(folder)
    assert_same(our_logits(classify), wanted)
    assert (classify.labels, classify.info["base"]) == (("bad", "fine", "good"), base.name)
    assert notes(folder) == f"Its LoRA adapter was merged into {base.name}."


def test_an_adapter_beside_full_weights_is_merged_into_those(tiny_checkpoint, adapter):
    shutil.copytree(tiny_checkpoint(), adapter, dirs_exist_ok=True)
    tiny.edit_json(adapter / "adapter_config.json", base_model_name_or_path="/gone")
    wanted = their_logits(CLASSIFIER.from_pretrained(adapter), adapter)
    assert abs(wanted - our_logits(opened(tiny_checkpoint()))).max() > 0.05
    assert_same(our_logits(opened(adapter)), wanted)


def test_a_new_head_on_a_base_that_had_another(tiny_checkpoint, tmp_path):
    base, folder = tiny_checkpoint("roberta", "bare"), tmp_path / "adapter"
    model = save_adapter(base, folder, loading={"num_labels": 4})
    classify = opened(folder, labels=list("abcd"))
    assert_same(our_logits(classify), their_logits(model, base))

    base, tagger = tiny_checkpoint("bert"), transformers.AutoModelForTokenClassification
    model = save_adapter(base, folder, tagger, task_type="TOKEN_CLS")
    assert opened(folder).labels == ("LABEL_0", "LABEL_1", "LABEL_2")
    assert isinstance(opened(folder), edgebert.Tagger)


def test_a_module_that_neither_side_saved_is_not_made_up(tiny_checkpoint, tmp_path):
    save_adapter(tiny_checkpoint("bert", "bare"), tmp_path)
    message = refusal(tmp_path)
    assert "are missing: ['pooler.dense.weight'" in message
    assert "modules_to_save" in message


def test_a_cached_conversion_follows_its_base(tiny_checkpoint, tmp_path, command):
    base = shutil.copytree(tiny_checkpoint(), tmp_path / "base")
    save_adapter(base, tmp_path / "adapter")
    first, again = (command("run", tmp_path / "adapter", "Loved it.") for _ in range(2))
    assert again == (0, first[1], "")
    as_if_trained(CLASSIFIER.from_pretrained(base)).save_pretrained(base)
    status, output, _ = command("run", tmp_path / "adapter", "Loved it.")
    assert (status, output != first[1]) == (0, True)


def test_a_base_that_moved_is_given_and_nothing_heavy_is_imported(
    tiny_checkpoint, adapter, tmp_path
):
    wanted = their_logits(CLASSIFIER.from_pretrained(adapter), tiny_checkpoint())
    tiny.edit_json(adapter / "adapter_config.json", base_model_name_or_path="/no/such/base")
    assert "convert --base" in refusal(adapter)
    script = """
import sys
sys.modules.update(dict.fromkeys(["torch", "peft", "transformers"]))
from edgebert.cli import main
sys.exit(main(sys.argv[1:]))
"""
    output = tmp_path / "m.ebert"
    flags = "--base", tiny_checkpoint(), "--precision", "fp32"
    assert "was merged" in python(script, "convert", adapter, "-o", output, *flags).stdout
    assert_same(our_logits(edgebert.Classifier(output)), wanted)


def test_a_wrong_base_is_refused(tiny_checkpoint, adapter, tmp_path):
    assert "no known use" in refusal(adapter, base=str(tiny_checkpoint("distilbert")))
    tiny.save_checkpoint(tmp_path / "wide", hidden_size=64)
    assert "shape" in refusal(adapter, base=str(tmp_path / "wide"))
    assert "is for an adapter" in refusal(tiny_checkpoint(), base=str(tiny_checkpoint()))


def test_an_embedders_adapter(tiny_checkpoint, tmp_path):
    base = save(sentence_model(tiny_checkpoint(), normalize=True), tmp_path / "base")
    model = sentence_model(base, normalize=True)
    model.add_adapter(peft.LoraConfig(r=2, target_modules=["query", "dense"]))
    folder = save(as_if_trained(model), tmp_path / "adapter")
    assert not (folder / "model.safetensors").exists()
    assert_same(opened(folder).batch(TEXTS, windows=False), model.encode(TEXTS))

    (folder / "modules.json").unlink()  # as peft alone saves it
    assert_same(opened(folder).batch(TEXTS, windows=False), model.encode(TEXTS))
    assert "those of the base" in notes(folder)


def test_a_masked_word_model(tiny_checkpoint, tmp_path):
    base, kind = tiny_checkpoint("bert", "bare"), transformers.AutoModelForMaskedLM
    model = save_adapter(base, tmp_path / "a", kind, task_type=None, target_modules=["dense"])
    (blank,) = opened(tmp_path / "a", task="fill-mask")("a [MASK] day", top_k=1)
    wanted = torch.tensor(their_logits(model, base, ["a [MASK] day"])[0, 2]).softmax(0).max()
    assert blank.score == pytest.approx(wanted.item(), rel=1e-3)

    save_adapter(base, tmp_path / "b", kind, task_type=None, target_modules=["word_embeddings"])
    assert "merge_and_unload" in refusal(tmp_path / "b", task="fill-mask")


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (peft.IA3Config(task_type="SEQ_CLS"), "'IA3'"),
        (peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=2), "'PROMPT_TUNING'"),
        (peft.LoraConfig(use_dora=True), "use_dora"),
        (peft.LoraConfig(init_lora_weights="pissa"), "pissa"),
        (peft.LoraConfig(trainable_token_indices=[5]), "trainable_token_indices"),
    ],
)
def test_other_kinds_of_adapter_are_refused_by_name(tiny_checkpoint, tmp_path, config, named):
    model = CLASSIFIER.from_pretrained(tiny_checkpoint())
    peft.get_peft_model(model, config).save_pretrained(tmp_path)
    assert named in refusal(tmp_path)
    shutil.copytree(tiny_checkpoint(), tmp_path, dirs_exist_ok=True)
    assert named in refusal(tmp_path)


def test_nothing_in_an_adapter_goes_unnoticed(adapter):
    tiny.edit_json(adapter / "adapter_config.json", use_novelty=True)
    assert "use_novelty" in load_checkpoint(str(adapter)).ignored[0]
    weights = adapter / "adapter_model.safetensors"
    tensors = load_file(weights)
    save_file({**tensors, "base_model.model.gate.weight": np.ones(2, np.float32)}, weights)
    assert "no known use: ['gate.weight']" in refusal(adapter)
    del tensors[next(name for name in tensors if "lora_B" in name)]
    save_file(tensors, weights)
    assert "are missing" in refusal(adapter)
    weights.unlink()
    assert "no adapter_model.safetensors" in refusal(adapter)


def test_no_value_in_its_settings_causes_a_crash(adapter):
    path, outcomes = adapter / "adapter_config.json", set()
    settings = json.loads(path.read_text())
    read = ("task_type", "auto_mapping", "lora_alpha", "alpha_pattern", "init_lora_weights")
    for key in read:
        for value in (None, 1e999, 10**400, "x", [1], {"(": 1}, {"a": "b"}):
            path.write_text(json.dumps({**settings, key: value}))
            try:
                outcomes.add(len(load_checkpoint(str(adapter)).network.spec.layers))
            except edgebert.CheckpointError:
                outcomes.add("refused")
    assert outcomes == {2, "refused"}
