"""`run --redact` on texts, tables, files and folders, with the scripted tagger."""

import codecs
import csv
import datetime
import io
import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import openpyxl
import pytest

from edgebert.cli import task_flags

LETTER = (
    "Dear Qzoé,\r\n\r\nQada Zlove moved to Xaris.\tIt was in May, déjà.\nthanks zlove,\rQbo\r\n"
)
HIDDEN = "Dear [PER],\r\n\r\n[PER] moved to [LOC].\tIt was in May, déjà.\nthanks [PER],\r[PER]\r\n"
DOCUMENT = ("--input-format", "document")
posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")


@pytest.fixture
def redact(command, tag, monkeypatch, tmp_path):
    """Runs in a folder whose `in` holds letters."""
    monkeypatch.setattr(task_flags, "open_runner", lambda options: nullcontext(tag))
    monkeypatch.chdir(tmp_path)
    Path("in/old/.git").mkdir(parents=True)
    for name in ("a.txt", "old/b.csv", "old/.git/config", ".hidden"):
        Path("in", name).write_bytes(LETTER.encode())
    return lambda *flags, types=(): command("run", "ner.ebert", *flags, "--redact", *types)


def files(folder="."):
    found = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def test_texts(redact):
    assert redact(types=["Qada is at 555-0101."])[1] == "[PER] is at [PHONE].\n"
    assert redact("Qada, 555-0101", types=["PHONE,LOC"])[1] == "Qada, [PHONE]\n"
    assert json.loads(redact("Qada left.", "--json")[1]) == {"text": "[PER] left.", "hidden": 1}
    assert redact("[4111 1111 1111 1111]", '{"Qada": 1}')[1] == '[[CARD]]\n{"[PER]": 1}\n'
    assert "It has LOC, PER" in redact("Qada", types=["PERSON,LOC"])[2]


def test_only_a_tagger_redacts(command, tiny_file):
    assert "applies to taggers" in command("run", tiny_file(), "Ada", "--redact")[2]
    assert "goes with --redact" in command("run", tiny_file(), "Ada", "--keep", "id")[2]


def test_every_cell_of_a_table_is_redacted(redact):
    Path("t.csv").write_text(
        "id,owner,subject,message,tokens\n"
        "1234567,Qada Zlove,for zlove,\"Call 555-0101, now\",\"['Qada', 'Zlove', 'left']\"\n"
    )
    _, _, error = redact("--input", "t.csv", "-o", "out.csv")
    assert list(csv.reader(Path("out.csv").read_text("utf-8-sig").splitlines())) == [
        ["id", "owner", "subject", "message", "tokens", "hidden"],
        ["[NUMBER]", "[PER]", "for [PER]", "Call [PHONE], now", "['[PER]', '[PER]', 'left']", "6"],
    ]
    assert "id 1, owner 1, subject 1, message 1, tokens 2" in error
    assert redact("--input", "t.csv", "--keep", "ID,5")[1].splitlines()[1].startswith("1234567\t[")
    assert "There is no column 'ids'" in redact("--input", "t.csv", "--keep", "ids")[2]


def test_nested_values_keep_their_structure_and_types(redact):
    rows = [
        {"text": "Qada left.", "to": ["a", {"Qey": ["Qbo", 2.5, True]}], "call": 4155550132},
        {"text": None, "amount": 81250, "login": {"password": "sunshine"}, "note": "sunshine"},
    ]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    redact("--input", "t.jsonl", "-o", "out.jsonl")
    rows[0] |= {"text": "[PER] left.", "to": ["a", {"Qey": ["[PER]", 2.5, True]}], "hidden": 3}
    rows[0] |= {"call": "[NUMBER]"}
    rows[1] |= {"login": {"password": "[SECRET]"}, "note": "[SECRET]", "hidden": 2}
    assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == rows


def test_a_split_sentence_is_read_whole(redact):
    Path("t.jsonl").write_text('{"tokens": ["Call", "Qa", "Zb", "on", "555", "0101", "."]}')
    hidden = ["Call", "[PER]", "[PER]", "on", "[PHONE]", "[PHONE]", "."]
    assert json.loads(redact("--input", "t.jsonl", "--json")[1])["tokens"] == hidden


def test_a_workbook_with_no_text_column_is_read_by_its_headings(redact):
    book = openpyxl.Workbook()
    book.active.append(["First name", "Zip", "Salary", "Joined"])
    book.active.append(["will", 9021, 81250, datetime.date(2001, 5, 3)])
    book.active.append([None, None, 10, None])
    book.save("t.xlsx")
    header, first, second = redact("--input", "t.xlsx")[1].splitlines()
    assert (header, second) == ("First name\tZip\tSalary\tJoined", "\t\t10\t")
    assert first.startswith("[PER]\t[ADDRESS]\t81250\t[DATE]")


@pytest.mark.parametrize("row", ["Qada,email", "David,Madrid"])
def test_a_first_row_of_data_is_never_copied_as_a_header(redact, row):
    Path("t.csv").write_text(f"{row}\nQbo,phone\n")
    status, output, _ = redact("--input", "t.csv")
    assert (status, output) == (1, "")


def test_a_text_file_is_one_document(redact, monkeypatch):
    assert redact("--input", "in/a.txt", "-o", "b.txt")[0] == 0
    assert Path("b.txt").read_bytes() == HIDDEN.encode()
    redact("--input", "in/a.txt", *DOCUMENT, "-o", "out")
    assert files("out") == {"a.txt": HIDDEN.encode()}
    rows = map(json.loads, redact("--input", "in/a.txt", "--json")[1].splitlines())
    assert [row["text"] for row in rows] == list(filter(None, HIDDEN.splitlines()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Qada\n\n\t\x1b qada")))
    assert redact()[1] == "[PER]\n\n\t\\x1b [PER]\n"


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
def test_a_copy_keeps_its_encoding_and_line_ends(redact, mark, codec):
    Path("in/a.txt").write_bytes(mark + f"{LETTER}«»".encode(codec))
    Path("in/empty.txt").touch()
    Path("out").mkdir()
    Path("out/mine.txt").write_text("kept")
    status, _, error = redact("--input", "in", *DOCUMENT, "-o", "out")
    assert status == 0, error
    assert files("out") == {
        "a.txt": mark + f"{HIDDEN}«»".encode(codec),
        "empty.txt": b"",
        "mine.txt": b"kept",
        "old/b.csv": HIDDEN.encode(),
    }


def test_names_in_paths_are_numbered_and_never_collide(redact):
    Path("in/Qada Zlove").mkdir()
    for name in ("Qada Zlove/cv_zlove.txt", "Qbo.txt", "Qcy.txt", "[PER_2].txt", "to.Qdi"):
        Path("in", name).touch()
    redact("--input", "in", "-o", "out")
    names = ["[PER_1]/cv_[PER_3].txt", "[PER_4].txt", "[PER_5].txt", "[PER_2].txt", "to.[PER_6]"]
    assert set(files("out")) == {*names, "a.txt", "old/b.csv"}
    assert "Q" not in redact("--input", "in", "--json")[1]


@posix
def test_a_copy_gets_its_originals_permissions(redact):
    modes = {"a.txt": 0o600, "old/b.csv": 0o444, "old": 0o750, ".": 0o700}
    for name, mode in modes.items():
        Path("in", name).chmod(mode)
    redact("--input", "in", "-o", "out")
    assert {name: Path("out", name).stat().st_mode & 0o777 for name in modes} == modes
    for name in ("b.txt", "b.csv"):
        redact("--input", "in/a.txt", "-o", name)
        assert Path(name).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("in", "in"),
        ("in", "in/out"),
        ("in", "."),
        ("in/a.txt", "in"),
        ("in/a.txt", "in/a.txt"),
        ("in/old", "in/a.txt"),
    ],
)
def test_redaction_never_writes_over_its_input(redact, source, output):
    before = files()
    assert redact("--input", source, *DOCUMENT, "-o", output)[0] == 1
    assert files() == before


@posix
def test_a_link_in_the_output_never_leads_onto_an_input(redact):
    before = files("in")
    Path("out").mkdir()
    Path("out/a.txt").symlink_to("../in/old/b.csv")
    Path("out/old").symlink_to("../in/old")
    assert "is a link" in redact("--input", "in", "-o", "out")[2]
    assert sorted(file.is_symlink() for file in Path("out").iterdir()) == [True, True]
    Path("out/old").unlink()
    assert redact("--input", "in", "-o", "out")[0] == 0
    assert files("in") == before
    assert Path("out/a.txt").read_bytes() == HIDDEN.encode()


def test_one_file_that_is_not_text_leaves_no_folder(redact):
    Path("in/z.pdf").write_bytes(b"%PDF-1.7")
    assert "'z.pdf': This is a PDF" in redact("--input", "in", "-o", "out")[2]
    assert os.listdir() == ["in"]
