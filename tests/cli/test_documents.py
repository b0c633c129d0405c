"""`run` on whole files and folders, and the unit that a file carries."""

import json

import pytest

import edgebert
from edgebert_runtime.format.modelfile import ModelFile

LETTER = "Dear Zoë,\r\n\r\nAda Lovelace moved to Paris.\tIt was in May, déjà.\nYours,\rBob\r\n"
DOCUMENT = ("--input-format", "document")


@pytest.fixture(scope="module")
def path(tiny_file):
    return tiny_file("bert", "tagging")


@pytest.fixture
def letters(tmp_path):
    (tmp_path / "in" / "old" / ".git").mkdir(parents=True)
    for name in ("a.txt", "old/b.csv", "old/.git/config", ".hidden"):
        (tmp_path / "in" / name).write_bytes(LETTER.encode())
    return tmp_path / "in"


def test_a_folder_is_one_text_a_file_with_offsets_in_its_characters(command, path, letters):
    entities = list(map(vars, edgebert.Tagger(path)(LETTER)))
    _, output, _ = command("run", path, "--input", letters, *DOCUMENT, "--json")
    assert list(map(json.loads, output.splitlines())) == [
        {"file": name, "text": LETTER, "entities": entities} for name in ("a.txt", "old/b.csv")
    ]
    assert command("run", path, "--input", letters / "a.txt", *DOCUMENT)[1].startswith("a.txt\n")
    assert "--input-format document" in command("run", path, "--input", letters / "old")[2]


def test_no_recase_reads_text_as_typed(command, path, tiny_file):
    text = "ada lovelace moved to paris"
    _, output, error = command("run", path, text, "--no-recase", "--json")
    as_typed = edgebert.Tagger(path)(text, recase=False)
    assert (json.loads(output)["entities"], error) == (list(map(vars, as_typed)), "")
    assert "applies to taggers" in command("run", tiny_file(), text, "--no-recase")[2]


def test_a_file_carries_its_unit_where_older_apps_ignore_it(command, path, tiny_file, tmp_path):
    out, text = tmp_path / "window.ebert", "Ada left. Bob came to Paris."
    assert command("convert", path, "-o", out, "--unit", "window", "--min-agreement", 0)[0] == 0
    tag, manifest = edgebert.Tagger(out), ModelFile.read(out).manifest
    assert tag.unit == tag.info["unit"] == "window"
    assert tag(text) == tag(text, unit="window") != tag(text, unit="sentence")
    assert manifest["spec"]["head"] == ModelFile.read(path).manifest["spec"]["head"]
    assert manifest["format_version"] == 1
    _, output, _ = command("run", out, text, "--unit", "sentence", "--json")
    assert json.loads(output)["entities"] == list(map(vars, tag(text, unit="sentence")))
    assert "applies to taggers" in command("convert", tiny_file(), "-o", out, "--unit", "window")[2]
