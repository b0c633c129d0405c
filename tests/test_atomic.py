import os
import shutil
import stat
import subprocess
import sys

import pytest

import edgebert
from edgebert import InputError
from edgebert_runtime.atomic import check_output, replacing
from processes import python

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")
HALF_WRITER = """
import pathlib, sys
from edgebert_runtime.atomic import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("theirs")
    print(flush=True)
    input()
"""


def write(path, text="new", folder=False, error=None):
    with replacing(path, folder=folder) as draft:
        (draft / "file" if folder else draft).write_text(text)
        if error:
            raise error


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("folder", [False, True])
def test_a_full_disk_leaves_what_was_there(tmp_path, folder):
    write(tmp_path / "out", "earlier", folder)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path / "out", "half", folder, OSError(28, "No space left on device"))
    assert contents(tmp_path) == before


@posix_only
@pytest.mark.parametrize(("folder", "mode"), [(False, 0o600), (False, 0o664), (True, 0o750)])
def test_the_mode_is_kept_and_a_link_is_written_through(tmp_path, folder, mode):
    target, link = tmp_path / "elsewhere" / "target", tmp_path / "link"
    link.symlink_to(target)
    write(link, "earlier", folder)
    target.chmod(mode)
    write(link, "new", folder)
    assert link.is_symlink()
    assert (target / "file" if folder else target).read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == mode
    assert list(target.parent.iterdir()) == [target]


@posix_only
def test_a_new_file_has_the_usual_mode_and_a_pipe_is_not_replaced(tmp_path):
    write(tmp_path / "ours")
    (tmp_path / "usual").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        write(tmp_path / "pipe")


@pytest.mark.parametrize(
    ("folder", "protected"),
    [(False, "out"), (True, "out/file"), pytest.param(True, "out", marks=posix_only)],
)
def test_what_is_read_only_is_not_replaced(tmp_path, folder, protected):
    write(tmp_path / "out", "earlier", folder)
    (tmp_path / protected).chmod(0o555)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is read-only"):
        check_output(tmp_path / "out", folder=folder)
    with pytest.raises(InputError, match="is read-only"):
        write(tmp_path / "out", "new", folder)
    assert contents(tmp_path) == before


def test_a_folder_is_listed_once_for_many_files(tmp_path):
    script = """
import os, pathlib, sys
from edgebert_runtime.atomic import replacing
def show(event, arguments):
    if event in ("os.scandir", "os.listdir") and str(arguments[0]).rstrip(os.sep) == sys.argv[1]:
        print("listed")
sys.addaudithook(show)
for number in range(20):
    with replacing(pathlib.Path(sys.argv[1], str(number))):
        pass
"""
    assert python(script, tmp_path.resolve()).stdout == "listed\n"


def test_a_dead_runs_part_is_cleared_and_a_live_ones_is_not(tmp_path):
    def start(name):
        command = [sys.executable, "-c", HALF_WRITER, tmp_path / name]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    (tmp_path / ".mine.part").mkdir()
    with start("live") as live, start("dead") as dead:
        dead.kill()
        dead.wait()
        assert len(list(tmp_path.glob(".dead.*.part"))) == 1
        with replacing(tmp_path / "outer") as draft:
            write(tmp_path / "live")
            draft.write_text("outer")
        live.communicate(b"\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".mine.part", "live", "outer"]
    assert (tmp_path / "live").read_text() == "theirs"


@posix_only
def test_an_input_is_known_by_any_of_its_names(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("text\n")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    for output in (data, tmp_path / "soft", tmp_path / "hard", tmp_path / "new/../data.csv"):
        with pytest.raises(InputError, match="which is an input"):
            check_output(output, None, ["texts"], "owner/model", str(data))
    check_output(tmp_path / "other.csv", None, data, tmp_path)


def test_the_file_on_standard_input_is_an_input(tiny_file, tmp_path):
    data = tmp_path / "mine.txt"
    data.write_text("Ada loves Paris.\n")
    command = [sys.executable, "-m", "edgebert", "convert", tiny_file(), "--data", "-", "-o", data]
    with data.open() as stream:
        done = subprocess.run(command, stdin=stream, capture_output=True, text=True)
    assert "would replace the file on standard input" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "convert m.ebert --data mine.csv -o mine.csv",
        "convert saved -o saved/model.safetensors",
        "convert saved -o saved/vocab.txt",
        "train saved --data mine.csv -o mine.csv",
        "train saved --data mine.csv -o saved/config.json",
        "train m.ebert --data mine.csv -o m.ebert",
        "train new.ebert.work/refused-checkpoint --data mine.csv -o new.ebert",
        "distill m.ebert --student saved --data mine.csv -o m.ebert",
        "distill m.ebert --student saved --data mine.csv -o saved/config.json",
        "export exported/reference.json -o exported",
    ],
)
def test_no_command_writes_over_an_input(
    line, command, tiny_file, tiny_checkpoint, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for folder in ("saved", "new.ebert.work/refused-checkpoint"):
        shutil.copytree(tiny_checkpoint(), folder)
    os.mkdir("exported")
    for name in ("m.ebert", "exported/reference.json"):
        shutil.copyfile(tiny_file(), name)
    (tmp_path / "mine.csv").write_text("text,label\nGood,good\nBad,bad\n")
    before = contents(tmp_path)
    status, _, error = command(*line.split())
    assert (status, contents(tmp_path)) == (1, before)
    assert "which is an input" in error


def test_a_model_file_is_rebuilt_in_place_even_in_its_checkpoint(tiny_checkpoint, tmp_path):
    folder = shutil.copytree(tiny_checkpoint(), tmp_path / "saved")
    (path := folder / "model.bin").write_text("earlier")
    edgebert.convert(folder, path, precision="fp32")
    edgebert.convert(path, path, precision="fp32", labels=["a", "b", "c"])
    assert edgebert.load(path).labels == ("a", "b", "c")
