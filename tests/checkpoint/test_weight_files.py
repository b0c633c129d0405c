import contextlib
import json
import os
import pickle
import random
import shutil

import numpy as np
import pytest
import torch

import tiny
from edgebert import CheckpointError
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.checkpoint.tensor_files import read_tensors


@pytest.fixture
def model():
    return tiny.build_model("bert", "single_label")


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    """The checkpoint without its weights."""
    ignore = shutil.ignore_patterns("*.safetensors")
    return shutil.copytree(tiny_checkpoint(), tmp_path / "copy", ignore=ignore)


def assert_same_weights(folder, original):
    ours, expected = (load_checkpoint(str(path)).network.weights for path in (folder, original))
    assert ours.keys() == expected.keys()
    for name, tensor in ours.items():
        assert tensor.dtype == np.float32
        np.testing.assert_array_equal(tensor, expected[name])


def test_sharded_safetensors(model, folder, tiny_checkpoint):
    model.save_pretrained(folder, max_shard_size="40KB")
    assert len(list(folder.glob("*.safetensors"))) > 1
    assert_same_weights(folder, tiny_checkpoint())


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("pickled", [False, True])
def test_half_precision(model, folder, tmp_path, dtype, pickled):
    if pickled:
        torch.save(model.to(dtype).state_dict(), folder / "pytorch_model.bin")
    else:
        model.to(dtype).save_pretrained(folder)
    model.float().save_pretrained(tmp_path / "widened")
    tiny.save_tokenizer(tmp_path / "widened")
    assert_same_weights(folder, tmp_path / "widened")


@pytest.mark.parametrize("zipped", [True, False])
def test_pickles_with_old_names_and_strided_tensors(model, folder, tiny_checkpoint, zipped):
    state = model.state_dict()
    for name in [name for name in state if "LayerNorm" in name]:
        state[name.replace(".weight", ".gamma").replace(".bias", ".beta")] = state.pop(name)
    state["classifier.weight"] = state["classifier.weight"].T.contiguous().T
    state["classifier.bias"] = torch.cat([torch.ones(5), state["classifier.bias"]])[5:]
    state["bert.pooler.dense.bias"] = torch.nn.Parameter(state["bert.pooler.dense.bias"])
    state["bert.embeddings.position_ids"] = torch.arange(tiny.MAX_LENGTH).expand(1, -1)
    torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)
    assert_same_weights(folder, tiny_checkpoint())


@pytest.mark.parametrize("save", [torch.save, lambda x, path: path.write_bytes(pickle.dumps(x))])
def test_a_pickle_cannot_run_code(folder, tmp_path, save):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    save({"classifier.weight": MakesFolder()}, folder / "pytorch_model.bin")
    with pytest.raises(CheckpointError, match=r"asks to run .*mkdir.* only tensors"):
        load_checkpoint(str(folder))
    assert not (tmp_path / "ran").exists()


def test_a_pickled_tensor_cannot_reach_past_its_storage(tmp_path):
    path = tmp_path / "pytorch_model.bin"
    torch.save({"x": torch.zeros(200)[:77]}, path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"K\x00KM\x85", b"K\xc0KM\x85"))  # its offset
    with pytest.raises(CheckpointError, match="outside its storage"):
        read_tensors([path])


@pytest.mark.parametrize("zipped", [True, False])
def test_damaged_pickles_give_tensors_or_a_clear_error(tmp_path, zipped):
    path, chance = tmp_path / "pytorch_model.bin", random.Random(0)
    state = {"a": torch.ones(3, 2), "b": torch.arange(4)}
    torch.save(state, path, _use_new_zipfile_serialization=zipped)
    original, read = path.read_bytes(), 0
    for _ in range(300):
        damaged = bytearray(original)
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        with contextlib.suppress(CheckpointError):
            assert all(tensor.copy().size <= 6 for tensor in read_tensors([path]).values())
            read += 1
    assert 0 < read < 300


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>Sign in</html>", "HTML page"),
        (b"", "damaged or cut short"),
    ],
)
def test_a_broken_download_is_named(folder, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(CheckpointError, match=f"{name} is .*{message}"):
        load_checkpoint(str(folder))


@pytest.mark.parametrize(
    ("shard", "message"),
    [("../other.safetensors", "outside its folder"), ("gone.safetensors", "missing")],
)
def test_shard_names_are_checked(folder, shard, message):
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"x": shard}}))
    with pytest.raises(CheckpointError, match=message):
        load_checkpoint(str(folder))
