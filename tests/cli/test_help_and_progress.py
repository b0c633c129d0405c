"""Each command's help, the flags that its errors advise, and its progress bars."""

import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import tiny
from edgebert.cli import bars, commands, main
from edgebert_runtime import errors, progress

ROOT = Path(__file__).parents[2]
ROWS = "text,label\n" + "".join(f"Ada loves Paris {n} times.,{n % 3}\n" for n in range(300))


def flags_of(name):
    return commands.parse(shlex.split(commands._COMMANDS[name].EXAMPLES[0])[1:]).flags


@pytest.mark.parametrize("name", commands._COMMANDS)
def test_help_opens_with_examples_that_parse(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    _, examples, usage, *_ = capsys.readouterr().out.split("\n\n")
    assert len(examples.splitlines()) in (1, 2)
    for line in examples.splitlines():
        assert commands.parse(shlex.split(line)[1:]).execute is commands._COMMANDS[name].execute
    assert "\n" not in usage


def test_every_option_that_a_message_names_is_some_commands_flag():
    sources = [path for top in ("edgebert", "converters") for path in (ROOT / top).rglob("*.py")]
    named = {x for path in sources for x in re.findall(r"\boption\(.(\w+)['\"]", path.read_text())}
    flags = {flag for name in commands._COMMANDS for flag in flags_of(name)}
    assert len(named) > 20
    assert set(map(errors._flag, named)) <= flags


@pytest.mark.parametrize(
    ("name", "option", "advice"),
    [
        ("convert", ("targets", "qnn"), "--target qnn"),
        ("train", ("task", "answering"), "--task answering"),
        ("train", ("task", "embedding"), "`edgebert convert --task embedding`"),
        ("train", ("problem",), "--problem"),
        ("distill", ("labels",), "`edgebert convert --labels`"),
    ],
)
def test_a_flag_that_the_command_lacks_is_named_as_converts(name, option, advice, monkeypatch):
    monkeypatch.setattr(errors, "command_flags", flags_of(name))
    assert errors.option(*option) == advice


def test_a_conversion_on_the_way_does_not_advise_the_commands_own_flags(
    tiny_checkpoint, tmp_path, capsys
):
    """`run --labels` would mean zero-shot."""
    folder = shutil.copytree(tiny_checkpoint(), tmp_path / "checkpoint")
    tiny.edit_json(folder / "config.json", id2label=dict.fromkeys(range(3), "same"))
    assert main(["run", str(folder), "Ada"]) == 1
    advice = re.findall(r".{0,17}--\w+", capsys.readouterr().err)
    assert advice
    assert all(one.startswith("edgebert convert --") for one in advice)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": {"a": 1}}'),
        ("a.jsonl", '{"tokens": ["a", "b"], "tags": ["O"]}'),
        ("a.conll", "Ada NNP B-PER\nruns VBZ O\n"),
        ("a.conll", "Ada B-PER\n" * 300 + "runs\n"),
    ],
)
def test_run_advises_no_flag_for_labels(name, content, tiny_file, tmp_path, capsys):
    (tmp_path / name).write_text(content)
    main(["run", str(tiny_file()), "--data", str(tmp_path / name)])
    told = capsys.readouterr().err
    assert told
    assert set(re.findall(r"--[\w-]+", told)) <= set(flags_of("run"))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("run CLASSIFIER --data rows.csv -o out.csv", "Running 300 texts"),
        ("run TAGGER --data rows.csv --redact -o out.csv", "Redacting 300 rows"),
        ("eval CLASSIFIER --data rows.csv", "Running 300 texts"),
        ("fit EMBEDDER --data rows.csv -o out.ebert", "Embedding"),
        ("convert CLASSIFIER -o out.ebert --data rows.csv", "Running each engine"),
        ("bench CLASSIFIER --seconds 0.1 --engine native --threads 1 --device cpu", "Timing"),
    ],
)
def test_only_a_terminal_gets_a_bar(line, shown, tiny_file, tmp_path, monkeypatch, capsys):
    heads = {"CLASSIFIER": "single_label", "TAGGER": "tagging", "EMBEDDER": "bare"}
    arguments = [str(tiny_file("bert", heads[x])) if x in heads else x for x in line.split()]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bars, "_SECONDS_BEFORE_SHOWN", 0)
    Path("rows.csv").write_text(ROWS)
    capsys.readouterr()
    assert main(arguments) == 0
    piped, written = (
        capsys.readouterr(),
        {path: path.read_bytes() for path in Path().glob("out.*")},
    )
    assert "\r" not in piped.err

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert main(arguments) == 0
    assert re.search(rf"\r{shown} +0%\|.*left", terminal.getvalue())
    left_on_screen = [line.rpartition("\r")[2] for line in terminal.getvalue().split("\n")]
    assert "\n".join(left_on_screen) == piped.err
    assert written == {path: path.read_bytes() for path in written}
    assert progress.draw is None
