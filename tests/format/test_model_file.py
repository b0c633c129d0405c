import errno
import json
import random
import shutil
import struct
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import edgebert
from edgebert import DeviceError, ModelFileError
from edgebert_runtime.engines.selection import ENGINES
from edgebert_runtime.format import modelfile
from edgebert_runtime.format.modelfile import ModelFile

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXT = "Ada loves Paris."


@pytest.mark.parametrize("version", range(1, modelfile.FORMAT_VERSION + 1))
def test_every_format_has_a_file_that_opens(version):
    """Version 3 holds only fitted classifiers, so tests/fitting checks its answers."""
    classify = edgebert.Classifier(FIXTURES / f"format{version}-classifier.ebert")
    assert classify.info["format_version"] == version


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("version", [1, 2])
def test_files_of_every_released_format_still_answer_the_same(version, engine):
    """These files were written by earlier releases. Never write them again."""
    expected = json.loads((FIXTURES / f"format{version}.json").read_text())
    classify = edgebert.Classifier(FIXTURES / f"format{version}-classifier.ebert", engine=engine)
    tag = edgebert.Tagger(FIXTURES / f"format{version}-tagger.ebert", engine=engine)
    assert classify(expected["text"]).scores == pytest.approx(expected["scores"], abs=0.02)
    # Those releases let an entity end on bare punctuation.
    entities = [[text.rstrip("."), label] for text, label in expected["entities"] if text != "."]
    assert [[e.text, e.label] for e in tag(expected["text"])] == entities
    assert classify.info["format_version"] == version
    assert classify.info["report"]["agreement"] >= 0.99


@pytest.mark.parametrize("version", [1, 2])
def test_files_of_every_released_format_convert_again(version, tmp_path):
    expected = json.loads((FIXTURES / f"format{version}.json").read_text())
    edgebert.convert(FIXTURES / f"format{version}-classifier.ebert", tmp_path / "new.ebert")
    classify = edgebert.Classifier(tmp_path / "new.ebert")
    assert classify.info["format_version"] <= version
    assert classify(expected["text"]).scores == pytest.approx(expected["scores"], abs=0.02)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_model_loads_from_bytes_and_from_a_resource_in_an_archive(tiny_file, tmp_path, engine):
    with zipfile.ZipFile(tmp_path / "app.zip", "w") as archive:
        archive.write(tiny_file(), "app/model.ebert")
    expected = edgebert.load(tiny_file(), engine=engine)(TEXT)
    for source in (tiny_file().read_bytes(), zipfile.Path(tmp_path / "app.zip", "app/model.ebert")):
        assert edgebert.load(source, engine=engine)(TEXT) == expected


def test_weights_are_aligned_and_stored_once(tiny_file):
    path = tiny_file("albert", "regression")
    content, file = path.read_bytes(), ModelFile.read(path)
    assert (30 + sum(struct.unpack_from("<HH", content, 26))) % modelfile.ALIGNMENT == 0
    assert zipfile.ZipFile(path).testzip() is None
    assert [layer.block for layer in file.spec.layers] == ["block0"] * 3
    everything = b"".join([file.weights.tobytes(), *file.members.values()])
    for name, tensor in file.network().weights.items():
        if tensor.dtype == np.int8:
            assert everything.count(tensor.tobytes()) == 1, name
    assert len(file.weights) < 1.2 * sum(t.nbytes for t in file.network().weights.values())


def test_a_damaged_file_is_refused_or_harmless(tiny_file):
    original, chance = tiny_file().read_bytes(), random.Random(0)
    expected = edgebert.load(original, engine="numpy")(TEXT)
    # Headers and the directory are few bytes, so they get a share of their own.
    places = [*chance.sample(range(len(original)), 150), *range(70), *range(-400, 0, 3)]
    refused = 0
    for place in places:
        flipped = bytearray(original)
        flipped[place] ^= 1 << chance.randrange(8)
        try:
            assert edgebert.load(flipped, engine="numpy")(TEXT) == expected
        except ModelFileError:
            refused += 1
    assert refused > 150
    for length in range(64, len(original), 4001):
        with pytest.raises(ModelFileError, match="cut short"):
            edgebert.load(original[:length])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not an edgebert model file"),
        (b"<html>404</html>", "not an edgebert model file"),
        (b"PK\x05\x06" + bytes(18), "not an edgebert model file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("no-such.ebert", "cannot be opened"),
        (".", "cannot be opened"),
        (None, "path, bytes or a package resource"),
    ],
)
def test_other_files_are_named_for_what_they_are(source, message):
    with pytest.raises(ModelFileError, match=message):
        edgebert.load(source)


def test_a_newer_format_asks_for_an_upgrade(tiny_file, tmp_path):
    file = ModelFile.read(tiny_file())
    with pytest.raises(ModelFileError, match="Upgrade edgebert"):
        edgebert.load(edited(file, tmp_path, format_version=modelfile.FORMAT_VERSION + 1))


def edited(file, tmp_path, **changes):
    replace(file, manifest={**file.manifest, **changes}).write(tmp_path / "edited.ebert")
    return tmp_path / "edited.ebert"


@pytest.mark.parametrize(
    "entry", [["int8", [10**9, 10**9], 0], ["int8", [4], -8], ["object", [1], 0], ["int8", [-1], 0]]
)
def test_a_tensor_must_lie_inside_the_weights(tiny_file, tmp_path, entry):
    file = ModelFile.read(tiny_file())
    with pytest.raises(ModelFileError, match="damaged"):
        edgebert.load(edited(file, tmp_path, tensors={**file.manifest["tensors"], "x": entry}))


@pytest.mark.parametrize("name", ["format1-classifier", "format2-classifier"])
def test_no_value_in_a_manifest_causes_a_crash(name, tmp_path):
    file, refused = ModelFile.read(FIXTURES / f"{name}.ebert"), 0
    manifest, spec = file.manifest, file.manifest["spec"]
    expected = {engine: edgebert.load(file, engine=engine)(TEXT).logits for engine in ENGINES}
    for junk in (None, -1, 10**12, "x", [], [1], {}):
        for changes in (
            *({key: junk} for key in manifest),
            *({"spec": {**spec, key: junk}} for key in spec),
            *({"spec": {**spec, "head": {**spec["head"], key: junk}}} for key in spec["head"]),
        ):
            try:
                classify = edgebert.load(edited(file, tmp_path, **changes))
                assert classify(TEXT).logits == expected[classify.engine], changes
            except edgebert.EdgeBertError:
                refused += 1
    assert refused > 80


@pytest.mark.parametrize("engine", ENGINES)
def test_wrong_answers_are_caught_at_load(tiny_file, tmp_path, engine):
    file = ModelFile.read(tiny_file())
    file.network().weights["head.output.bias"][:] += 1
    with pytest.raises(DeviceError, match="known answers"):
        edgebert.load(edited(file, tmp_path), engine=engine)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mappings")
@pytest.mark.parametrize("name", ["model.ebert", "模型 1%..ebert"])
def test_weights_are_read_in_place_and_then_let_go(tiny_file, tmp_path, monkeypatch, name):
    expected = edgebert.load(tiny_file().read_bytes())(TEXT)
    (tmp_path / "link.ebert").symlink_to(shutil.copyfile(tiny_file(), tmp_path / name))
    monkeypatch.delattr(ModelFile, "in_memory")
    classify = edgebert.load(tmp_path / "link.ebert")
    assert classify(TEXT) == expected
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_that_is_replaced_as_it_loads_is_read_again(tiny_file, tmp_path, engine):
    path = shutil.copyfile(tiny_file(), tmp_path / "model.ebert")
    checked = ModelFile.read(path, leave_on_disk=True)
    newer = tiny_file("distilbert", "multi_label")
    shutil.copyfile(newer, tmp_path / "new").replace(path)
    assert edgebert.load(checked, engine=engine)(TEXT) == edgebert.load(newer, engine=engine)(TEXT)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_weights_are_checksummed_once(tiny_file, monkeypatch, engine):
    file, sizes, crc32 = ModelFile.read(tiny_file(), leave_on_disk=True), [], modelfile.zlib.crc32

    def counting(part, *start):
        sizes.append(len(part))
        return crc32(part, *start)

    monkeypatch.setattr(modelfile, "zlib", SimpleNamespace(crc32=counting))
    edgebert.load(file, engine=engine)
    assert sum(sizes) == len(file.weights)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_flipped_weight_is_caught_when_loading_from_a_path(tiny_file, tmp_path, engine):
    content = bytearray(tiny_file().read_bytes())
    content[5000] ^= 1
    (tmp_path / "flipped.ebert").write_bytes(content)
    with pytest.raises(ModelFileError, match="checksum"):
        edgebert.load(tmp_path / "flipped.ebert", engine=engine)


@pytest.mark.parametrize(
    "damage",
    [
        lambda spec: spec["head"].update(labels=[1, 2, 3]),
        lambda spec: spec["head"].update(labels="abc"),
        lambda spec: spec["head"].update(task="unknown"),
        lambda spec: spec["layers"][0].update(heads=2**31, head_size=2**-26),
        lambda spec: spec["layers"][0].update(heads=2**31),
    ],
)
def test_a_wrong_manifest_with_right_checksums_is_refused(tiny_file, tmp_path, damage):
    file = ModelFile.read(tiny_file())
    damage(file.manifest["spec"])
    file.write(tmp_path / "m.ebert")
    with pytest.raises(ModelFileError, match="is damaged"):
        edgebert.load(tmp_path / "m.ebert")


def test_a_lack_of_memory_is_not_taken_for_damage(tiny_file, command, monkeypatch):
    def no_room(*arguments):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr(modelfile.np, "memmap", no_room)
    with pytest.raises(MemoryError, match="Memory ran out"):
        edgebert.load(tiny_file())
    assert "Memory ran out" in command("run", tiny_file(), TEXT)[2]
