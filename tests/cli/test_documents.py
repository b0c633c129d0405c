"""`run` on whole files and folders, `--redact`, and the unit that a file carries."""

import codecs
import csv
import io
import json
import sys

import pytest

import edgebert
from edgebert_runtime.format.modelfile import ModelFile

LETTER = "Dear Zoë,\r\n\r\nAda Lovelace moved to Paris.\tIt was in May, déjà.\nYours,\rBob\r\n"
DOCUMENT = ("--input-format", "document")
NOTHING_PLAIN = ("--redact", "--threshold", 0)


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


@pytest.mark.parametrize(
    ("mark", "codec"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_BE, "utf-32-be"),
        (b"", "utf-16-le"),
        (b"", "cp1252"),
    ],
)
def test_a_redacted_file_keeps_its_encoding_and_line_ends(command, path, letters, mark, codec):
    text, out = f"{LETTER}«»", letters.with_name("out")
    (letters / "a.txt").write_bytes(mark + text.encode(codec))
    (letters / "empty.txt").touch()
    out.mkdir()
    (out / "mine.txt").write_text("kept")

    status, _, error = command("run", path, "--input", letters, *DOCUMENT, "--redact", "-o", out)

    assert status == 0, error
    expected = edgebert.Tagger(path).redact(text)
    assert "[" in expected
    assert [c for c in expected if c in "\r\n"] == [c for c in text if c in "\r\n"]
    assert (out / "a.txt").read_bytes() == mark + expected.encode(codec)
    written = sorted(file.relative_to(out).as_posix() for file in out.rglob("*.*"))
    assert written == ["a.txt", "empty.txt", "mine.txt", "old/b.csv"]


@pytest.mark.parametrize(
    ("source", "output"),
    [("in", "in"), ("in", "in/out"), ("in", "."), ("in/a.txt", "in"), ("in/old", "in/a.txt")],
)
def test_redaction_never_writes_over_its_input(command, path, letters, source, output):
    root = letters.parent
    before = {file: file.is_file() and file.read_bytes() for file in root.rglob("*")}
    flags = ("--input", root / source, *DOCUMENT, "--redact", "-o", root / output)
    assert command("run", path, *flags)[0] == 1
    assert {file: file.is_file() and file.read_bytes() for file in root.rglob("*")} == before


def test_one_file_that_is_not_text_stops_the_folder_before_it_is_written(command, path, letters):
    (letters / "z.pdf").write_bytes(b"%PDF-1.7")
    out = letters.with_name("out")
    _, _, error = command("run", path, "--input", letters, *DOCUMENT, "--redact", "-o", out)
    assert "'z.pdf': This is a PDF" in error
    assert not out.exists()


def test_redacted_output_never_repeats_the_original(command, path, tmp_path, monkeypatch):
    text, data = "Ada Lovelace moved.", tmp_path / "in.jsonl"
    hidden = edgebert.Tagger(path).redact(text, threshold=0)
    assert "Lovelace" not in hidden
    assert command("run", path, "--threshold", 0, "--redact", text)[1] == f"{hidden}\n"
    assert json.loads(command("run", path, text, *NOTHING_PLAIN, "--json")[1])["text"] == hidden

    data.write_text(json.dumps({"id": 7, "text": text, "notes": text.split()}))
    command("run", path, "--input", data, *NOTHING_PLAIN, "-o", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert row == {"id": "7", "text": hidden, "hidden": str(hidden.count("["))}

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{text}\n\n\t\x1b.".encode())))
    assert command("run", path, *DOCUMENT, *NOTHING_PLAIN)[1] == f"{hidden}\n\n\t\\x1b.\n"


def test_redact_takes_the_models_own_types(command, path, tiny_file):
    expected = edgebert.Tagger(path).redact(LETTER[:8], labels=["LOC"])
    assert command("run", path, LETTER[:8], "--redact", "LOC")[1] == f"{expected}\n"
    assert "It has LOC, PER" in command("run", path, "Ada", "--redact", "PERSON,LOC")[2]
    assert "applies to taggers" in command("run", tiny_file(), "Ada", "--redact")[2]


def test_lower_case_text_gets_one_warning(command, path):
    assert command("run", path, "ada left", "bob came")[2].count("no capitals") == 1
    assert "no capitals" not in command("run", path, "Ada left", "東京", "12")[2]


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
