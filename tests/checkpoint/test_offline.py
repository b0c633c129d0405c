"""A checkpoint that another library left in the Hub's cache, with no network."""

import os

import pytest
import torch

import tiny
from processes import python

COMMIT = "1234567890" * 4
CONVERT = "import sys; from edgebert.cli import main; sys.exit(main(sys.argv[1:]))"


@pytest.mark.parametrize("form", ["pytorch_model.bin", "shards", "no weights"])
def test_weights_in_any_cached_form_convert(tmp_path, form):
    repository = tmp_path / "cache" / "models--us--model"
    snapshot = repository / "snapshots" / COMMIT
    model = tiny.save_checkpoint(snapshot)
    (snapshot / "model.safetensors").unlink()
    if form == "shards":
        model.save_pretrained(snapshot, max_shard_size="50KB")
        assert (snapshot / "model.safetensors.index.json").exists()
    elif form == "pytorch_model.bin":
        torch.save(model.state_dict(), snapshot / form)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)

    offline = {**os.environ, "HF_HUB_CACHE": str(repository.parent), "HF_HUB_OFFLINE": "1"}
    output, lacking = tmp_path / "m.ebert", form == "no weights"
    done = python(CONVERT, "convert", "us/model", "-o", output, env=offline, status=int(lacking))
    assert (output.exists(), "not cached" in done.stderr) == (not lacking, lacking)
