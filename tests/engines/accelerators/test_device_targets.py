"""`convert --target`, the real back ends' guards and caches, and `edgebert devices`."""

import json
import platform
import subprocess
import sys

import numpy as np
import onnx
import pytest
from device_subjects import load_subject
from faulty_npu import examine_or_die

import edgebert
import emulators
from edgebert.benchmark import survey
from edgebert_converters.graphs.cpu_backend import CpuBackend
from edgebert_converters.graphs.encoder_only import WebGpuGraph
from edgebert_runtime.engines.accelerators.coreml import CoreMlBackend
from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine
from edgebert_runtime.engines.accelerators.intel import OpenVinoBackend
from edgebert_runtime.engines.accelerators.qnn import QnnBackend
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.engines.registry import ENGINES
from edgebert_runtime.format.modelfile import ModelFile

pytestmark = pytest.mark.slow


@pytest.fixture
def tiny(tiny_checkpoint, tmp_path_factory):
    """A classifier with every target."""
    return load_subject("tiny", tiny_checkpoint, tmp_path_factory.getbasetemp())


@pytest.fixture
def emulated_qnn(monkeypatch):
    emulators.require_plugin("onnxruntime_qnn")
    monkeypatch.setenv("EDGEBERT_EMULATE_QNN", "1")


def test_targets_add_graphs_and_no_weights(tiny, tiny_file):
    plain = ModelFile.read(tiny_file())
    assert np.array_equal(tiny.file.weights, plain.weights)
    assert len(tiny.file.members.keys() - plain.members.keys()) == 3
    assert tiny.file.manifest["hash"] != plain.manifest["hash"]
    info = edgebert.load(tiny.path).info
    assert info["targets"] == ["coreml", "qnn", "webgpu"]
    least = {name: found["min_agreement"] for name, found in info["report"]["targets"].items()}
    assert least == {"coreml": 0.99, "qnn": 0.98, "webgpu": 0.99}


def test_the_same_targets_in_any_order_give_the_same_bytes(tiny, command, tmp_path):
    flags = [f"--target={name}" for name in ("webgpu", "qnn", "coreml", "qnn")]
    status, printed, _ = command("convert", tiny.checkpoint, "-o", tmp_path / "m.ebert", *flags)
    assert status == 0
    assert "Target qnn" in printed
    assert (tmp_path / "m.ebert").read_bytes() == tiny.path.read_bytes()


def test_a_target_can_be_added_to_a_file_that_has_another(tiny_file, tmp_path, emulated_qnn):
    path = tmp_path / "m.ebert"
    with pytest.raises(edgebert.DeviceError, match="--target qnn"):
        edgebert.load(tiny_file(), device="npu", engine="onnxruntime")
    edgebert.convert(
        tiny_file("bert", "single_label", "fp32"), path, precision="fp32", targets=["qnn"]
    )
    edgebert.convert(path, path, precision="fp32", targets=["webgpu"])
    model = edgebert.load(path, device="npu", engine="onnxruntime")
    assert (model.device, model.info["targets"]) == ("emulated npu", ["qnn", "webgpu"])


def test_a_target_that_strays_fails_the_conversion(tiny_file, tmp_path, monkeypatch):
    monkeypatch.setattr(WebGpuGraph, "activation", lambda self, x, kind: x)
    with pytest.raises(edgebert.VerificationError, match="for webgpu"):
        edgebert.convert(tiny_file(), tmp_path / "m.ebert", targets=["webgpu"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("targets", "message"), [(["npu"], "coreml, qnn, webgpu"), ("qnn", "list")]
)
def test_bad_targets_are_refused_first(tmp_path, targets, message):
    with pytest.raises(edgebert.InputError, match=message):
        edgebert.convert(tmp_path / "absent", tmp_path / "m.ebert", targets=targets)


@pytest.mark.parametrize("backend", [OpenVinoBackend("cpu"), QnnBackend("npu")], ids=type)
def test_real_programs_come_back_from_the_cache(tiny, backend, tmp_path, monkeypatch, request):
    if backend.name == "qnn":
        request.getfixturevalue("emulated_qnn")
    rows = [tiny.sample("A fine film.").row]
    first = AcceleratedEngine(backend, tiny.file, tmp_path).run(rows)
    monkeypatch.setattr(type(backend), "compile", None)
    assert np.array_equal(AcceleratedEngine(backend, tiny.file, tmp_path).run(rows), first)


def test_a_free_shape_is_refused_instead_of_running_on_the_cpu(tiny, emulated_qnn, monkeypatch):
    monkeypatch.setattr(QnnBackend, "fixed_shapes", False)
    with pytest.raises(edgebert.DeviceError, match="fallback to CPU"):
        edgebert.load(tiny.path, device="npu", engine="onnxruntime")


def test_a_provider_that_leaves_the_products_to_the_cpu_is_refused(tiny, monkeypatch):
    monkeypatch.setattr(CoreMlBackend, "find", CpuBackend.find)
    monkeypatch.setattr(CoreMlBackend, "attach", lambda self, options, folder: None)
    monkeypatch.setattr(CoreMlBackend, "provider", "AnotherProvider")
    with pytest.raises(edgebert.DeviceError, match="left matrix products to CPU"):
        AcceleratedEngine(CoreMlBackend("npu"), tiny.file, None)


def test_core_ml_is_given_no_gemm_nodes(tiny, monkeypatch, tmp_path):
    """The fusion runs before any provider sees the graph, so the CPU's can stand in."""

    def attach(self, options, folder):
        options.optimized_model_filepath = str(tmp_path / "given.onnx")

    def operators():
        CoreMlBackend("npu").compile(tiny.file, 32, None)
        graph = onnx.load(tmp_path / "given.onnx", load_external_data=False).graph
        return {node.op_type for node in graph.node}

    monkeypatch.setattr(CoreMlBackend, "attach", attach)
    monkeypatch.setattr(CoreMlBackend, "provider", "CPUExecutionProvider")
    assert "Gemm" not in operators()
    monkeypatch.setattr(CoreMlBackend, "disabled_optimizers", ())
    assert "Gemm" in operators()


class ListedGpus:
    """Answers as OpenVINO's Core does on a machine with GPUs of these vendors."""

    def __init__(self, *vendors):
        self.vendors = vendors

    def get_property(self, device, name):
        vendor = self.vendors[int(device.partition(".")[2] or 0)]
        return {
            "AVAILABLE_DEVICES": [str(number) for number in range(len(self.vendors))],
            "SUPPORTED_PROPERTIES": ["DEVICE_ARCHITECTURE"],
            "DEVICE_ARCHITECTURE": f"GPU: vendor={vendor} arch=v12.0.0",
            "FULL_DEVICE_NAME": f"{device} by {vendor}",
        }[name]


def test_openvino_is_used_for_intels_gpus_alone(monkeypatch):
    nvidia, amd, intel = "0x10de", "0x1002", "0x8086"
    monkeypatch.setattr(
        f"{OpenVinoBackend.__module__}.shared_core", lambda: ListedGpus(nvidia, amd)
    )
    with pytest.raises(edgebert.DeviceError, match="no Intel GPU"):
        OpenVinoBackend("gpu").find()
    monkeypatch.setattr(
        f"{OpenVinoBackend.__module__}.shared_core", lambda: ListedGpus(nvidia, intel)
    )
    assert OpenVinoBackend("gpu").find().name == f"GPU.1 by {intel}"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="this machine may have the real NPU")
def test_the_emulator_is_no_npu_unless_asked_for(tiny, capfd):
    emulators.require_plugin("onnxruntime_qnn")
    capfd.readouterr()
    model = edgebert.load(tiny.path, device=["npu", "cpu"], engine="onnxruntime")
    assert model.device == "cpu"
    assert "finds no Qualcomm NPU" in model.passed_over[0].reason
    assert capfd.readouterr() == ("", "")


def test_a_missing_plugin_names_its_extra(tiny, monkeypatch):
    import_onnxruntime()
    monkeypatch.setitem(sys.modules, "onnxruntime_qnn", None)
    with pytest.raises(edgebert.DeviceError, match=r'pip install "\.\[qnn\]"'):
        edgebert.load(tiny.path, device="npu", engine="onnxruntime")


def test_loading_on_the_cpu_imports_no_accelerator(tiny):
    script = "import edgebert, sys; edgebert.load(sys.argv[1]).warmup(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tiny.path], text=True)
    assert "engines.selection" in modules
    assert "accelerators" not in modules


def test_devices_lists_what_there_is(command):
    status, printed, _ = command("devices")
    rows = [line.split() for line in printed.splitlines()[1:]]
    assert status == 0
    assert [row[0] for row in rows] == ["cpu"] * len(ENGINES) + ["gpu"] * 3 + ["npu"] * 3
    assert rows[0][:4] == ["cpu", ENGINES[0], "-", "found"]


def test_devices_checks_and_times_a_model(tiny, command, emulated_qnn):
    _, printed, _ = command("devices", tiny.path, "--json")
    found = {(e["device"], e["target"] or e["engine"]): e for e in json.loads(printed)["devices"]}
    for route in (*(("cpu", engine) for engine in ENGINES), ("npu", "qnn")):
        assert found[route]["status"] == "correct"
        assert found[route]["emulated"] == (route[0] == "npu")
        assert found[route]["latency_ms"] > 0
    assert found["npu", "coreml"]["reason"].endswith("only on macOS.")


def test_devices_outlives_a_driver_that_kills(command, monkeypatch):
    monkeypatch.setattr(survey, "examine", examine_or_die)
    _, printed, _ = command("devices", "--json")
    entries = json.loads(printed)["devices"]
    assert [entry["status"] for entry in entries].count("found") == len(entries) - 1
    assert "Its process died (exit status 99)" in entries[ENGINES.index("openvino")]["reason"]


def test_devices_refuses_a_bad_file(command, tmp_path):
    (tmp_path / "m.ebert").write_text("no model")
    status, printed, error = command("devices", tmp_path / "m.ebert")
    assert (status, printed) == (1, "")
    assert "not an edgebert model file" in error
