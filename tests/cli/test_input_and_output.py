"""What the commands read, say about it, and write."""

import csv
import errno
import io
import json
import os
import shutil
import subprocess
import sys
import threading

import openpyxl
import pytest

import edgebert
from edgebert.cli import main

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")


def written(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_output_keeps_a_column_that_has_no_header(command, tiny_file, tmp_path):
    rows = [["id", "text"], *[[1, "a"]] * 250, [2, "b", "note"]]
    data = save_workbook(tmp_path / "in.xlsx", Data=rows)
    assert command("run", tiny_file(), "--input", data, "-o", tmp_path / "out.csv")[0] == 0
    first, *_, last = written(tmp_path / "out.csv")
    assert list(first)[:4] == ["id", "text", "3", "label"]
    assert (first["3"], last["3"]) == ("", "note")


def test_a_late_label_column_stays_apart_from_the_result(command, tiny_file, tmp_path):
    (data := tmp_path / "in.jsonl").write_text('{"text": "a"}\n{"text": "a", "label": "mine"}\n')
    command("run", tiny_file(), "--input", data, "-o", tmp_path / "out.csv")
    label = edgebert.load(tiny_file())("a").label
    found = [(row["label"], row["predicted_label"]) for row in written(tmp_path / "out.csv")]
    assert found == [("", label), ("mine", label)]


@pytest.mark.parametrize("target", ["in.csv", "model.csv"])
def test_output_never_replaces_an_input(command, tiny_file, tmp_path, target):
    (data := tmp_path / "in.csv").write_text("text\na\n")
    model = shutil.copy(tiny_file(), tmp_path / "model.csv")
    before = (tmp_path / target).read_bytes()
    status, _, message = command("run", model, "--input", data, "-o", tmp_path / target)
    assert (status, (tmp_path / target).read_bytes()) == (1, before)
    assert "is an input" in message


def test_output_never_replaces_the_file_on_standard_input(tiny_file, tmp_path):
    (data := tmp_path / "in.csv").write_text("text\na\n")
    with data.open() as stdin:
        done = subprocess.run(
            run_command(tiny_file(), "-o", data), stdin=stdin, capture_output=True
        )
    assert (done.returncode, data.read_text()) == (1, "text\na\n")


@posix_only
def test_output_keeps_its_mode_and_its_link(command, tiny_file, tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(private)
    for path, text in ((private, "one"), (link, "two")):
        assert command("run", tiny_file(), text, "-o", path)[0] == 0
        assert (written(private)[0]["text"], private.stat().st_mode & 0o777) == (text, 0o600)
    assert link.is_symlink()


def test_a_guessed_pair_is_printed_and_can_be_turned_off(command, tiny_file, tmp_path):
    (data := tmp_path / "fx.csv").write_text("text,pair\nEuro rallies,EUR/USD\n")
    run = ("run", tiny_file(), "--json")
    _, printed, notes = command(*run, "--input", data)
    assert json.loads(printed)["pair"] == "EUR/USD"
    assert notes.startswith("note: Reading 'text' as the text, 'pair' as the pair. --pair-column")
    assert command(*run, "--input", data, "--pair-column", "none") == command(*run, "Euro rallies")


@pytest.mark.parametrize(
    "words",
    [
        "run MODEL --input",
        "eval MODEL --data",
        "bench MODEL --input",
        "convert MODEL -o out.ebert --data",
        "distill MODEL -o out.ebert --data",
        "train MODEL -o out.ebert --data",
    ],
)
def test_every_command_takes_a_sheet_or_records(command, tiny_file, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    run = [tiny_file() if word == "MODEL" else word for word in words.split()]
    save_workbook(tmp_path / "a.xlsx", Data=[["text"], ["a"]])
    (tmp_path / "a.json").write_text('{"rows": []}')
    assert "no sheet 'Other'" in command(*run, "a.xlsx", "--sheet", "Other")[2]
    assert "no list 'other'" in command(*run, "a.json", "--records", "other")[2]


def test_eval_prints_the_order_of_ids_and_takes_another(command, tiny_file, tmp_path):
    model = edgebert.load(tiny_file())
    others = [label for label in model.labels if label != model("a").label]
    (data := tmp_path / "dev.csv").write_text("text,label\na,2\n")
    assert "0=bad, 1=fine, 2=good. --label-names" in command("eval", tiny_file(), "--data", data)[2]
    for names, accuracy in (([*others, model("a").label], 1), ([model("a").label, *others], 0)):
        flags = ("--data", data, "--json", "--label-names", ",".join(names))
        _, printed, notes = command("eval", tiny_file(), *flags)
        assert (json.loads(printed)["accuracy"], notes) == (accuracy, "")


def run_command(*arguments):
    return [sys.executable, "-m", "edgebert", "run", *arguments]


@pytest.mark.parametrize(("name", "line"), [("text", "hello"), ("jsonl", '{"text": "hello"}')])
def test_each_piped_line_is_answered_as_it_arrives(tiny_file, name, line):
    run, pipe = run_command(tiny_file(), "--input-format", name), subprocess.PIPE
    with subprocess.Popen(run, stdin=pipe, stdout=pipe, text=True) as process:
        (watchdog := threading.Timer(300, process.kill)).start()
        try:
            for _ in range(2):
                print(line, file=process.stdin, flush=True)
                assert process.stdout.readline().endswith("\thello\n")
        finally:
            watchdog.cancel()
    assert process.returncode == 0


def test_redirected_output_is_utf8_whatever_the_code_page(tiny_file, monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(content := io.BytesIO(), "cp1252"))
    assert main(["run", str(tiny_file()), "Wałęsa"]) == 0
    assert "Wałęsa" in content.getvalue().decode()


@pytest.mark.parametrize("code", [errno.EPIPE, errno.EINVAL], ids=["posix", "windows"])
def test_a_closed_pipe_ends_quietly(command, tiny_file, tmp_path, monkeypatch, code):
    class Closed(io.FileIO):
        def write(self, _):
            raise OSError(code, os.strerror(code))

    path = tiny_file()
    with Closed(tmp_path / "pipe", "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert command("run", path, "hello") == (141, "", "")


def test_a_text_needs_none_of_the_readers_libraries(tiny_file):
    script = (
        "import sys; sys.modules.update(chardet=None, openpyxl=None, pyarrow=None);"
        "from edgebert.cli import main; sys.exit(main())"
    )
    run = [sys.executable, "-c", script, "run", tiny_file(), "hello"]
    assert "hello" in subprocess.run(run, capture_output=True, text=True, check=True).stdout
