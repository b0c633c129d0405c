"""`edgebert bench` from end to end."""

import json
import shutil
from pathlib import Path

import pytest
from bench_samples import CLASSIFIER, SAVED, TAGGER

from edgebert.benchmark import measuring, setups
from edgebert.benchmark.saved import read_results
from edgebert.cli.pages import bench as page
from edgebert_runtime.errors import DeviceError

BRIEF = ("--seconds", "0.01")
QUICK = ("--device", "cpu", "--threads", "1", *BRIEF)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def launches(monkeypatch):
    """Runs each round here, as if on any device, and notes its setup and variables."""
    noted, found = [], {"hardware": "stand-in", "emulated": False}

    def run_here(job, variables):
        path, setup, *rest = job.args
        noted.append((setup, variables))
        if setup.engine == "openvino":
            raise DeviceError("Its process died.")
        return job.func(path, setup._replace(device="cpu"), *rest)

    monkeypatch.setattr(setups, "survey", lambda routes: [found] * len(routes))
    monkeypatch.setattr(measuring, "in_fresh_process", run_here)
    return noted


def test_own_texts_are_timed_on_every_engine_and_kept_private(command):
    Path("mine.csv").write_text("sentence1,sentence2\nSecretive,Ada\nParis,Rome\n")
    status, printed, _ = command(
        "bench", CLASSIFIER, "--input", "mine.csv", "--report", "page.html", "--json", *QUICK
    )
    assert status == 0
    assert json.loads(printed).keys() == json.loads(SAVED.read_text()).keys()
    Path("new.json").write_text(printed)
    results = read_results("new.json")
    (entry,) = results.models
    assert [case.engine for case in entry.cases] == ["native", "onnxruntime", "openvino", "numpy"]
    assert (entry.texts.file, entry.texts.count, entry.texts.pairs) == ("mine.csv", 2, True)
    assert all(case.peak_memory_mb and case.latency[0].p99_ms is None for case in entry.cases)
    assert "onnxruntime" in results.machine.versions
    assert "Secretive" not in printed + Path("page.html").read_text("utf-8")


def test_several_models_are_shown_and_compared(command, launches):
    status, printed, _ = command("bench", CLASSIFIER, TAGGER, "--compare", SAVED, *QUICK)
    _, first, second = printed.split("\n== ")
    assert status == 0
    assert ("The models differ" in first, "The models differ" in second) == (False, True)
    assert "texts differ" not in printed
    for part in ("Failed on cpu, openvino, 1 thread", "p99, ms", "Texts/s", "noise unknown"):
        assert part in first


def test_numpy_gets_its_thread_count_from_the_environment(command, launches):
    command("bench", CLASSIFIER, *BRIEF, "--device", "cpu", "--threads", "3,2", "--engine", "numpy")
    assert [variables["OPENBLAS_NUM_THREADS"] for _, variables in launches] == ["2", "3"]


def test_an_accelerator_compiles_in_a_round_that_does_not_count(command, launches):
    flags = ("--device", "gpu", "--engine", "onnxruntime", "--json")
    (entry,) = json.loads(command("bench", CLASSIFIER, *BRIEF, *flags)[1])["models"]
    assert (len(launches), entry["cases"][0]["rounds"]) == (2, 1)


def test_a_model_that_ran_nowhere_is_an_error(command, launches):
    flags = ("--engine", "openvino", "--report", "page.html")
    status, _, message = command("bench", CLASSIFIER, *QUICK, *flags)
    assert status == 1
    assert "could not be timed. Its process died." in message
    assert "Its process died." in Path("page.html").read_text("utf-8")


def test_an_interrupt_leaves_the_old_page(command, launches, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("page.html").write_text("old")
    monkeypatch.setattr(page, "render_page", interrupt)
    assert command("bench", CLASSIFIER, *QUICK, "--report", "page.html")[0] == 130
    assert [file.read_text() for file in Path().iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seconds 0", "--seconds must be"),
        ("--seconds nan", "--seconds must be"),
        ("--threads 0", "--threads must be"),
        ("--threads 1,,2", "--threads must be"),
        ("--device cpu,tpu", "--device must be"),
        ("--device npu --engine numpy", "runs only on the CPU"),
        ("--text-column review", "go with --data"),
        ("--input absent.txt", "cannot be read"),
        ("--input blank.txt", "no texts"),
        ("--compare absent.json", "cannot be read"),
        ("--compare texts.html", "not valid JSON"),
        ("--report page.pdf", "must end in .html"),
        ("--report blank.txt/page.html", "Cannot write"),
        ("--report ./texts.html --input texts.html", "would replace 'texts.html'"),
        ("--report old.html --compare old.html", "would replace 'old.html'"),
        ("--report model.html model.html", "would replace 'model.html'"),
        ("absent.ebert", "absent.ebert"),
    ],
)
def test_a_mistake_is_caught_before_any_timing(command, launches, flags, message):
    Path("blank.txt").write_text(" \n")
    Path("texts.html").write_text("Fine.\n")
    shutil.copy(SAVED, "old.html")
    shutil.copy(CLASSIFIER, "model.html")
    status, printed, told = command("bench", CLASSIFIER, *flags.split())
    assert (status, printed, launches) == (1, "", [])
    assert message in told
    assert told.count("\n") == 1
