"""Model files as the C library meets them: old, new, damaged, and in memory."""

import random
import shlex
import shutil
import struct
import unicodedata
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import subjects
from binding import CError
from hypothesis import given, settings
from hypothesis import strategies as st

import edgebert
import tiny
from edgebert_runtime.format.modelfile import TABLES, ModelFile
from edgebert_runtime.tables.model import TABLES_VERSION, tables_of, write_model
from resources import hub_folder

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = [
    *sorted(FIXTURES.glob("format[123]*.ebert")),
    *(
        FIXTURES / "release1" / f"{name}.ebert"
        for name in ("Classifier", "Embedder", "Reranker", "Tagger")
    ),
]
TEXT = "Ada loves Paris."


@pytest.fixture
def c(c_library):
    before = c_library.blocks()
    yield c_library
    assert c_library.blocks() == before


def answer(c, source, **options):
    """Its numbers, whatever the task."""
    model = c.open(str(source) if isinstance(source, Path) else source, **options)
    try:
        match c.describe(model)["task"]:
            case "classification":
                return c.classify(model, [TEXT])[0]["logits"]
            case "tagging":
                return [entity[-1] for entity in c.tag(model, [TEXT])[0][0]]
        return c.embed(model, [TEXT])[0][0]
    finally:
        c.close(model)


def in_python(path):
    task = ModelFile.read(path).spec.head.task
    if task == "classification":
        return pytest.approx(edgebert.Classifier(path)(TEXT).logits, abs=1e-5)
    found = edgebert.load(path)(TEXT)
    return pytest.approx([e.score for e in found] if task == "tagging" else found.vector, abs=1e-5)


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.stem)
def test_the_command_in_the_message_makes_a_released_file_run(c, command, released, tmp_path):
    path = Path(shutil.copy(released, tmp_path / "my model.ebert"))
    with pytest.raises(CError, match=r"FILE_ERROR: .* older edgebert") as caught:
        c.open(str(path))
    assert command(*shlex.split(str(caught.value).partition("with: edgebert ")[2]))[0] == 0
    before, after = ModelFile.read(released), ModelFile.read(path)
    assert (after.manifest, after.members) == (before.manifest, before.members)
    assert answer(c, path) == in_python(released)


def test_as_is_takes_no_flag_that_it_would_ignore(command, tmp_path):
    status, _, error = command(
        "convert", RELEASED[0], "-o", tmp_path / "a.ebert", "--as-is", "--target", "qnn"
    )
    assert (status, "no flag but -o" in error, list(tmp_path.iterdir())) == (1, True, [])


def test_tables_of_the_first_version_still_run(c):
    """This file was written by the first release that had tables. Never write it again."""
    assert answer(c, FIXTURES / "tables1.ebert") == in_python(FIXTURES / "tables1.ebert")


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["int8", "fp32"])
@pytest.mark.parametrize("family", tiny.ALL_FAMILIES)
def test_a_converted_file_of_any_family_runs(c, tiny_file, family, precision):
    path = tiny_file(family, "single_label", precision)
    assert answer(c, path) == in_python(path)


def test_a_fitted_file_runs(c, tiny_file, tmp_path):
    rows = [("Loved it", "good"), ("So dull", "bad")]
    edgebert.fit(tiny_file("bert", "bare", "fp32"), tmp_path / "fitted.ebert", data=rows)
    assert answer(c, tmp_path / "fitted.ebert") == in_python(tmp_path / "fitted.ebert")


@pytest.mark.parametrize(
    ("name", "task"),
    [("Answerer", "answering"), ("Chooser", "multiple-choice"), ("MaskFiller", "fill-mask")],
)
def test_another_task_is_refused_by_name(c, name, task, tmp_path):
    write_model(ModelFile.read(FIXTURES / "release1" / f"{name}.ebert"), tmp_path / "other.ebert")
    with pytest.raises(CError, match=rf"FILE_ERROR: .*\({task}\), which only edgebert's Python"):
        c.open(str(tmp_path / "other.ebert"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["albert/albert-base-v2", "answerdotai/ModernBERT-base", "FacebookAI/roberta-base"]
)
def test_the_tables_hold_no_second_vocabulary(name):
    tokenizer = edgebert.Tokenizer.from_pretrained(hub_folder(name))
    assert len(zlib.compress(tables_of(subjects.random_file(tokenizer, "tagger")))) < 40_000


@pytest.mark.parametrize("shift", [0, 1, 4])
def test_a_model_opens_from_memory_at_any_address(c, tiny_file, shift):
    assert answer(c, tiny_file().read_bytes(), shift=shift, threads=2) == answer(c, tiny_file())


def test_a_model_does_not_need_its_file_afterwards(c, tiny_file, tmp_path):
    path = Path(shutil.copy(tiny_file(), tmp_path))
    model = c.open(str(path))
    path.write_bytes(b"")
    assert c.classify(model, [TEXT])[0]["logits"] == in_python(tiny_file())
    c.close(model)


def test_a_file_past_the_limits_of_32_bit_zip(c, tiny_file, tmp_path, monkeypatch):
    file = ModelFile.read(tiny_file())
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 30_000)
    write_model(file, tmp_path / "large.ebert")
    assert b"PK\x06\x06" in (tmp_path / "large.ebert").read_bytes()
    assert answer(c, tmp_path / "large.ebert") == answer(c, tiny_file())


def test_a_damaged_file_is_refused_or_harmless(c, tiny_file):
    original, chance, refused = tiny_file().read_bytes(), random.Random(0), 0
    expected = answer(c, original)
    for place in [*chance.sample(range(len(original)), 150), *range(70), *range(-400, 0, 3)]:
        flipped = bytearray(original)
        flipped[place] ^= 1 << chance.randrange(8)
        try:
            assert answer(c, bytes(flipped)) == expected
        except CError as error:
            refused += str(error).startswith("FILE_ERROR")
    assert refused > 130
    for length in range(64, len(original), 4001):
        with pytest.raises(CError, match="cut short"):
            c.open(original[:length])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"<html>404</html>", "not an edgebert model file"),
        (b"PK\x05\x06" + bytes(18), "not an edgebert model file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("no\x1b[2Jsuch.ebert", "no\ufffd.2Jsuch.ebert cannot be opened: there is no such file"),
        ("é" * 3000, "é… cannot be opened.* -o FILE"),
        (".", "it is a folder"),
    ],
)
def test_other_files_are_named_for_what_they_are(c, source, message):
    with pytest.raises(CError, match=f"FILE_ERROR: .*{message}"):
        c.open(source)


def test_tables_that_are_newer_or_another_models_are_refused(c, tiny_file, tmp_path):
    file, path = ModelFile.read(tiny_file()), tmp_path / "changed.ebert"
    assert TABLES not in file.members
    file.write(path, struct.pack("<Q", TABLES_VERSION + 1) + tables_of(file)[8:])
    with pytest.raises(CError, match="Upgrade the library"):
        c.open(str(path))
    replace(file, weights=file.weights[::-1].copy()).write(path, tables_of(file))
    with pytest.raises(CError, match="do not fit"):
        c.open(str(path))


def test_a_model_that_fails_its_self_test_is_refused(c, tiny_file, tmp_path):
    file = ModelFile.read(tiny_file())
    wrong = [{**x, "output": [-v for v in x["output"]]} for x in file.manifest["known_answers"]]
    write_model(replace(file, manifest={**file.manifest, "known_answers": wrong}), tmp_path / "a")
    with pytest.raises(CError, match=r"DEVICE_ERROR: .* self-test"):
        c.open(str(tmp_path / "a"))


def test_a_small_file_cannot_ask_for_much_memory(c, tiny_file, tmp_path):
    file = ModelFile.read(tiny_file("modernbert"))
    longest = struct.pack("<3Q", tiny.MAX_LENGTH, 0, 2**64 - 1)  # in the program's header
    assert tables_of(file).count(longest) == 1
    file.write(
        tmp_path / "a", tables_of(file).replace(longest, struct.pack("<Q", 1 << 24) + longest[8:])
    )
    with pytest.raises(CError, match=r"FILE_ERROR: .* more memory than a file of its size"):
        c.open(str(tmp_path / "a"))


@settings(max_examples=60)
@given(
    parts=st.lists(st.binary(max_size=40), min_size=1, max_size=9),
    seed=st.integers(0, 99),
    level=st.integers(0, 9),
)
def test_inflating_and_checksums_agree_with_zlib(c_library, parts, seed, level):
    picks = np.random.default_rng(seed).integers(len(parts), size=seed * 30)
    content = b"".join(parts[at] for at in picks)
    deflated = zlib.compress(content, level, wbits=-15)
    assert c_library.inflates(deflated, content)
    assert not c_library.inflates(deflated, content + b"a")
    assert c_library.crc(content, seed) == zlib.crc32(content, seed)


def test_checksums_agree_with_zlib_at_each_edge_of_folding(c_library):
    content = np.random.default_rng(0).bytes(50_000)
    for places in (300, 301, 599, 600, 1324, 1325, 2348, 3000):
        for size in (16 * places - 1, 16 * places, 16 * places + 15):
            assert c_library.crc(content[:size], size) == zlib.crc32(content[:size], size)


@pytest.mark.skipif(unicodedata.unidata_version != "14.0.0", reason="needs Python 3.11's Unicode")
def test_the_generated_tables_are_those_of_todays_python():
    from tools.c_tables.__main__ import FOLDER, headers

    stale = [name for name, content in headers().items() if (FOLDER / name).read_text() != content]
    assert not stale, "run: python -m tools.c_tables"
