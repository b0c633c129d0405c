"""The wheel, installed outside the checkout as users get it. These tests download packages."""

import json
import os
import subprocess
import sys
import zipfile
from email import message_from_bytes
from functools import partial
from importlib.util import find_spec

import pytest

import edgebert
import tiny
from edgebert_runtime.engines.registry import ENGINES
from emulators import ROOT, arm64_python, output_of, require_plugin, software_gpu
from resources import hub_folder, shared_data, unavailable

pytestmark = pytest.mark.slow

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CLASSIFIER = ROOT / "tests" / "fixtures" / "format1-classifier.ebert"
TAGGER = ROOT / "tests" / "fixtures" / "format1-tagger.ebert"
FITTED = ROOT / "tests" / "fixtures" / "format3-classifier.ebert"
PLUGINS = {"qnn": "onnxruntime_qnn", "webgpu": "onnxruntime_ep_webgpu"}
ANSWER = """
import json, sys, edgebert
classify = edgebert.Classifier(sys.argv[1])
print(json.dumps([classify.engine, classify("Ada loves Paris.").scores]))
"""
LEARN = """
if sys.argv[2:]:
    edgebert.fit(*sys.argv[2:], data=[("Loved it", "good"), ("So dull", "bad")])
    print(edgebert.Classifier(sys.argv[3])("So dull").label)
"""
RUNS = """
import importlib.util, sys, edgebert
edgebert.load(sys.argv[1])("Ada")
print(importlib.util.find_spec("edgebert_runtime.tokenizer.readers"))
"""
READS = """
import sys, edgebert
def main():
    tokenizer = edgebert.Tokenizer.from_pretrained(sys.argv[1])
    print(tokenizer.from_json(tokenizer.to_json()).vocab_size)
main()
"""


class Environment:
    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.folder, self.bin = folder, folder / ("Scripts" if os.name == "nt" else "bin")

    def install(self, *arguments):
        pip("--python", self.bin / "python", "install", "--no-compile", *arguments)
        return self

    def run(self, program, *arguments, status=0, **variables):
        variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | {
            key: str(value) for key, value in variables.items()
        }
        command = [self.bin / program, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout


def pip(*arguments):
    output_of([sys.executable, "-m", "pip", *arguments])


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Only a package index that is out of reach is a reason to skip. Any other fault fails."""
    probe = [sys.executable, "-m", "pip", "index", "versions", "--retries", "1", "numpy"]
    if subprocess.run(probe, capture_output=True).returncode:
        unavailable("needs a package index")
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def converting(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("converting")).install(f"{wheel}[convert]")


@pytest.fixture(scope="module")
def numpy_only(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("numpy-only"))
    oldest = "numpy==1.26.*" if sys.version_info < (3, 13) else "numpy"
    return environment.install("--no-deps", wheel, oldest)


def assert_runs_on(wanted, printed):
    engine, scores = json.loads(printed)
    expected = edgebert.Classifier(CLASSIFIER, engine="openvino")("Ada loves Paris.").scores
    assert engine == wanted
    assert scores == pytest.approx(expected, abs=0.02)


def test_the_wheel_holds_three_typed_packages(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    packages = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {"edgebert", "edgebert_converters", "edgebert_runtime"}
    assert all(f"{package}/py.typed" in names for package in packages)
    assert "-py3-none-" in wheel.name
    assert not wheel.name.endswith("-any.whl")


def test_the_main_job_runs_without_torch(converting):
    hub_folder(SST2, weights=True)
    assert "No module" in converting.run("python", "-c", "import torch", status=1)
    converting.run("edgebert", "convert", SST2, "-o", "sentiment.ebert")
    path = converting.folder / "sentiment.ebert"
    assert path.stat().st_size <= 69e6

    rows = shared_data("sst2/dev.tsv").read_text("utf-8").splitlines(keepends=True)
    (converting.folder / "dev.tsv").write_text("".join(rows[:101]), "utf-8")
    scores = json.loads(converting.run("edgebert", "eval", path, "--data", "dev.tsv", "--json"))
    assert scores["count"] == 100
    assert scores["accuracy"] > 0.88
    code = 'import edgebert; print(edgebert.Classifier("sentiment.ebert")("Loved it."))'
    assert "label='POSITIVE'" in converting.run("python", "-c", code)

    classify, text = edgebert.Classifier(path), "fine, I guess"
    batched = classify.batch(["word " * 400, text, "well, you know"])[1]
    assert batched.scores == pytest.approx(classify(text).scores, abs=1e-5)
    assert classify.info["licence"] == "apache-2.0"


@pytest.mark.parametrize("platform", ["musllinux_1_2_x86_64", "manylinux_2_17_x86_64"])
def test_the_base_install_resolves_where_no_other_engine_has_a_wheel(wheel, tmp_path, platform):
    with zipfile.ZipFile(wheel) as archive:
        metadata = next(name for name in archive.namelist() if name.endswith("/METADATA"))
        required = message_from_bytes(archive.read(metadata)).get_all("Requires-Dist")
    base = [line for line in required if "extra ==" not in line]
    pip("download", "--only-binary", ":all:", "--platform", platform, "--dest", tmp_path, *base)
    assert list(tmp_path.glob("numpy-*"))
    assert not list(tmp_path.glob("onnxruntime-*"))


def test_numpy_alone_runs_a_model(numpy_only):
    assert_runs_on("native", numpy_only.run("python", "-c", ANSWER, CLASSIFIER))
    assert json.loads(numpy_only.run("edgebert", "run", TAGGER, "Ada", "--json"))["entities"]


def test_bench_needs_no_other_engine(numpy_only):
    numpy_only.install("jinja2", *["psutil"] * (os.name == "nt"))
    flags = ["--seconds", "0.1", "--report", "page.html", "--json"]
    results = json.loads(numpy_only.run("edgebert", "bench", CLASSIFIER, *flags))
    assert {case["engine"] for case in results["models"][0]["cases"]} == {"native", "numpy"}
    assert 'pip install ".[onnxruntime]"' in results["absent"][0]["reason"]
    assert "prefers-color-scheme" in (numpy_only.folder / "page.html").read_text("utf-8")


def test_numpy_runs_a_model_where_the_library_is_for_another_processor():
    assert_runs_on("numpy", arm64_python("-c", ANSWER, CLASSIFIER))


def test_where_the_kernels_cannot_be_built_the_install_still_works(wheel, tmp_path):
    environment = Environment(tmp_path).install("hatchling", "numpy")  # and no ziglang
    environment.install("--no-deps", "--no-build-isolation", ROOT)
    assert_runs_on("numpy", environment.run("python", "-c", ANSWER, CLASSIFIER))
    code = "import sys, edgebert; print(edgebert.load(sys.argv[1]).passed_over[0])"
    assert "native: Its library cannot" in environment.run("python", "-c", code, CLASSIFIER)


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        (["convert", "a/b", "-o", "b.ebert"], "convert"),
        (["run", CLASSIFIER, "text", "--engine", "openvino"], "openvino"),
        (["run", CLASSIFIER, "text", "--engine", "onnxruntime"], "onnxruntime"),
        (["run", CLASSIFIER, "text", "--device", "npu"], "qnn"),
    ],
)
def test_a_feature_without_its_extra_says_what_to_install(numpy_only, arguments, extra):
    message = numpy_only.run("edgebert", *arguments, status=1)
    assert f'pip install ".[{extra}]"' in message
    assert "Traceback" not in message


FROZEN = """
import sys, edgebert
path, device, *engines = sys.argv[1:]
for engine in engines:
    classify = edgebert.Classifier(path, device=device, engine=engine)
    print(classify.device, classify("Ada loves Café Paris.").label)
"""


@pytest.fixture(scope="module")
def frozen(converting, wheel):
    """The folder of an app, frozen with no flags added, and with the plugins that we have."""
    plugins = [extra for extra, module in PLUGINS.items() if find_spec(module)]
    (converting.folder / "app.py").write_text(FROZEN, "utf-8")
    converting.install("pyinstaller", f"{wheel}[{','.join(plugins)}]").run("pyinstaller", "app.py")
    return converting.folder / "dist" / "app"


@pytest.fixture(scope="module")
def freeze(wheel, tmp_path_factory):
    """`freeze(name, code)` gives a function that runs that app, frozen with numpy alone."""
    environment = Environment(folder := tmp_path_factory.mktemp("light"))
    environment.install("--no-deps", wheel).install("numpy", "pyinstaller")

    def app(name, code):
        (folder / f"{name}.py").write_text(code, "utf-8")
        environment.run("pyinstaller", f"{name}.py")
        return partial(environment.run, folder / "dist" / name / name)

    return app


def test_only_an_app_that_reads_a_tokenizer_gets_the_readers(freeze, tmp_path):
    tiny.save_tokenizer(tmp_path / "saved")
    assert freeze("runs", RUNS)(CLASSIFIER).strip() == "None"
    assert freeze("reads", READS)(tmp_path / "saved").strip() == str(len(tiny.vocabulary()))


def test_an_app_freezes_with_numpy_alone_and_learns(freeze):
    app = freeze("app", ANSWER + LEARN)
    assert_runs_on("native", app(CLASSIFIER))
    learned = app(CLASSIFIER, FITTED, "new.ebert")
    assert learned.splitlines()[-1] == "bad"


def test_a_frozen_app_runs_every_engine(converting, frozen):
    label = edgebert.Classifier(CLASSIFIER)("Ada loves Café Paris.").label
    printed = converting.run(frozen / "app", CLASSIFIER, "cpu", *ENGINES)
    assert printed.splitlines() == [f"cpu {label}"] * len(ENGINES)
    assert not (frozen / "_internal" / "onnx").exists()


@pytest.mark.parametrize(("target", "device"), [("qnn", "npu"), ("webgpu", "gpu")])
def test_a_frozen_app_uses_the_plugins(converting, frozen, tmp_path, target, device):
    require_plugin(PLUGINS[target])
    edgebert.convert(CLASSIFIER, path := tmp_path / "model.ebert", targets=[target])
    emulator = software_gpu() if device == "gpu" else {"EDGEBERT_EMULATE_QNN": 1}
    printed = converting.run(frozen / "app", path, device, "onnxruntime", **emulator)
    label = edgebert.load(path)("Ada loves Café Paris.").label
    assert f"emulated {device} {label}" in printed.splitlines()  # the emulator prints too
    # Windows needs QNN's .cat files, and its licence must travel with it, so no file is left out.
    installed = next(converting.folder.glob(f"[lL]ib/**/site-packages/{PLUGINS[target]}"))
    needed = {file.name for file in installed.iterdir() if file.suffix not in (".py", "")}
    assert needed <= {file.name for file in (frozen / "_internal" / PLUGINS[target]).iterdir()}
