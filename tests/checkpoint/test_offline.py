"""A checkpoint that another library left in the Hub's cache, with no network."""

import json
import os

import pytest
import torch

import tiny
from processes import python

pytestmark = pytest.mark.slow

COMMIT = "1234567890" * 4
CONVERT = "import sys; from edgebert.cli import main; sys.exit(main(sys.argv[1:]))"


def cached(tmp_path, name):
    repository = tmp_path / "cache" / f"models--us--{name}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(COMMIT)
    return repository / "snapshots" / COMMIT


def convert(tmp_path, name, status=0):
    offline = {**os.environ, "HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    arguments = ["convert", f"us/{name}", "-o", tmp_path / "m.ebert", "--precision", "fp32"]
    done = python(CONVERT, *arguments, env=offline, status=status)
    assert (tmp_path / "m.ebert").exists() == (status == 0)
    return done.stdout + done.stderr


@pytest.mark.parametrize("form", ["pytorch_model.bin", "shards", "no weights"])
def test_weights_in_any_cached_form_convert(tmp_path, form):
    snapshot = cached(tmp_path, "model")
    model = tiny.save_checkpoint(snapshot)
    (snapshot / "model.safetensors").unlink()
    if form == "shards":
        model.save_pretrained(snapshot, max_shard_size="50KB")
        assert (snapshot / "model.safetensors.index.json").exists()
    elif form == "pytorch_model.bin":
        torch.save(model.state_dict(), snapshot / form)

    lacking = form == "no weights"
    assert ("not cached" in convert(tmp_path, "model", status=int(lacking))) == lacking


def test_an_adapter_cached_as_a_pickle_converts(tmp_path):
    tiny.save_checkpoint(cached(tmp_path, "base"))
    (adapter := cached(tmp_path, "adapter")).mkdir(parents=True)
    settings = {"peft_type": "LORA", "base_model_name_or_path": "us/base"}
    (adapter / "adapter_config.json").write_text(json.dumps(settings))
    factors = {"lora_A": torch.ones(1, 32) / 32, "lora_B": torch.ones(32, 1) / 32}
    tensors = {f"bert.pooler.dense.{name}.weight": factor for name, factor in factors.items()}
    torch.save(tensors, adapter / "adapter_model.bin")
    assert "merged into us/base" in convert(tmp_path, "adapter")


@pytest.mark.parametrize(
    ("head", "unknown"),
    [
        ("bare", "modules.json"),
        ("regression", "modules.json"),
        ("tagging", "tokenizer_config.json"),
    ],
)
def test_settings_that_may_exist_are_not_taken_as_absent(tmp_path, head, unknown):
    tiny.save_checkpoint(snapshot := cached(tmp_path, "model"), "bert", head)
    (snapshot / unknown).unlink(missing_ok=True)
    assert f"Cannot get {unknown} of us/model" in convert(tmp_path, "model", status=1)


def test_a_file_that_the_hub_was_seen_to_lack_is_absent(tmp_path):
    tiny.save_checkpoint(snapshot := cached(tmp_path, "model"), "bert", "bare")
    (marks := snapshot.parents[1] / ".no_exist" / COMMIT).mkdir(parents=True)
    (marks / "modules.json").touch()
    convert(tmp_path, "model")
