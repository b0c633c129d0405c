"""Verification where an engine crashes or is missing, and from programs of any shape."""

import json
import os
import subprocess
import sys

import pytest

import edgebert
from edgebert_converters.verify import engine_runs
from edgebert_runtime.engines.registry import ENGINES
from processes import python

pytestmark = pytest.mark.slow

# Found first on a child's path. It runs the real job, then dies as often as a file says.
CRASHING = """
import os, pathlib
from edgebert_converters.verify import engine_runs
real = engine_runs._run
def run(name, *rest):
    result, lives = real(name, *rest), pathlib.Path(__file__).with_name("crashes")
    if name == "openvino" and (left := int(lives.read_text())):
        lives.write_text(str(left - 1))
        os.write(2, b"free(): invalid pointer")
        os._exit(139)
    return result
"""


@pytest.fixture
def crashing(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("crashing")
    (folder / "crashing_engine.py").write_text(CRASHING)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(engine_runs, "_idle", [])
    monkeypatch.setattr(engine_runs, "_run", __import__("crashing_engine").run)
    yield folder / "crashes"
    del sys.modules["crashing_engine"]


def test_an_engine_that_crashes_once_is_tried_again(tiny_checkpoint, crashing, tmp_path):
    crashing.write_text("1")
    report = edgebert.convert(tiny_checkpoint(), tmp_path / "m.ebert")
    assert crashing.read_text() == "0"
    assert [*report.engines, "numpy"] == list(ENGINES)


def test_an_engine_that_crashes_again_is_named(tiny_checkpoint, crashing, tmp_path):
    crashing.write_text("2")
    message = r"the openvino engine crashed twice.*exit status 139: free\(\): invalid pointer"
    with pytest.raises(edgebert.VerificationError, match=message):
        edgebert.convert(tiny_checkpoint(), tmp_path / "m.ebert")
    assert not list(tmp_path.iterdir())


def test_a_child_that_died_while_idle_is_no_crash(tiny_checkpoint, tiny_file, crashing, tmp_path):
    crashing.write_text("0")
    edgebert.convert(tiny_checkpoint(), tmp_path / "m.ebert")
    (child,) = engine_runs._idle
    child.close()
    crashing.write_text("1")
    assert "openvino" in edgebert.convert(tiny_checkpoint(), tmp_path / "m.ebert").engines


SCRIPT = """
import json, sys, edgebert
print("started")
report = edgebert.convert(sys.argv[1], sys.argv[2])
print(json.dumps(report.to_dict()))
"""


def test_a_script_needs_no_main_guard(tiny_checkpoint, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-W", "error", "script.py", tiny_checkpoint(), "m.ebert"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("started"), done.stderr) == (0, 1, "")


def without(engines, folder):
    """An environment in which those packages seem not to be installed."""
    for name in engines:
        (folder / f"{name}.py").write_text(f"raise ModuleNotFoundError('none', name={name!r})")
    return {**os.environ, "PYTHONPATH": f"{folder}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}


@pytest.mark.parametrize("missing", [["openvino"], ["onnxruntime"], ["onnxruntime", "openvino"]])
def test_a_missing_engine_goes_unverified(tiny_checkpoint, tiny_file, tmp_path, missing):
    path, text = tmp_path / "m.ebert", "Ada loves Paris."
    done = python(SCRIPT, tiny_checkpoint(), path, env=without(missing, tmp_path))
    report = json.loads(done.stdout.splitlines()[-1])
    assert {*report["engines"], *missing, "numpy"} == set(ENGINES)
    notes = [f"The {name} engine went unverified: it is not installed." for name in missing]
    assert report["notes"][: len(missing)] == notes

    if "openvino" in missing:
        with pytest.raises(edgebert.DeviceError, match=r"no graph for OpenVINO.*edgebert convert"):
            edgebert.load(path, engine="openvino")
        assert edgebert.load(path).passed_over == ()
        edgebert.convert(path, path)
    expected = edgebert.load(tiny_file())(text).logits
    for engine in ENGINES:
        assert edgebert.load(path, engine=engine)(text).logits == pytest.approx(expected, abs=0.1)


def test_a_target_needs_onnx_runtime(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(edgebert.DeviceError, match="leave out targets="):
        edgebert.convert(tiny_checkpoint(), tmp_path / "m.ebert", targets=["qnn"])
