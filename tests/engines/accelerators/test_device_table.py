"""Each row of the table in docs/devices.md, on real engines, compilers and emulators."""

import functools
from pathlib import Path

import onnx
import pytest
from device_subjects import load_subject, run_elsewhere, subjects
from half_arithmetic import HalfGpu

import emulators
from edgebert_runtime.engines.accelerators.backend import target_graph
from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine, buckets
from edgebert_runtime.engines.accelerators.intel import OpenVinoBackend
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.format.modelfile import WEIGHTS
from emulators import slow

pytestmark = pytest.mark.slow


@pytest.fixture
def subject(request, tiny_checkpoint, tmp_path_factory):
    return load_subject(request.param, tiny_checkpoint, tmp_path_factory.getbasetemp())


def bucket_fillers(subject):
    """A text for each bucket after the first."""
    samples = []
    for length in buckets(subject.file.spec.max_length)[:-1]:
        count = 1
        while len(subject.tokenizer.ids(" ".join(subject.texts[:count]))) < length:
            count += 1
        samples.append(subject.sample(" ".join(subject.texts[:count])))
    return samples


@slow
@subjects(tiny=0, tiny_tagger=0, sst2=0, ner_student=0)
def test_intels_compiler_accepts_every_bucket(subject, count):
    printed = emulators.windows_python(Path(__file__).with_name("compile_for_npu.py"), subject.path)
    blobs = [line.split() for line in printed.splitlines()]
    print(f"\n{subject.name}, Intel NPU platform, bucket and bytes: {blobs}")
    compiled = [int(length) for platform, length, _ in blobs if platform == "4000"]
    assert compiled == buckets(subject.file.spec.max_length)
    assert {platform for platform, _, size in blobs if int(size)} == {"3720", "4000", "5010"}


@subjects(tiny=100, tiny_tagger=100, sst2=100, ner=40)
def test_openvinos_fixed_graphs_match_float_on_its_cpu(subject, count):
    engine = AcceleratedEngine(OpenVinoBackend("cpu"), subject.file, None)
    samples = [*subject.samples(count), *bucket_fillers(subject)]
    assert not subject.distance_of("fixed shapes", samples, engine.run).faults(0.99)


@subjects(tiny=40, tiny_tagger=40, sst2=50, ner=20)
def test_openvinos_graph_is_close_to_float_in_fp16(subject, count):
    engine = AcceleratedEngine(HalfGpu("gpu"), subject.file, None)
    samples = [*subject.samples(count), bucket_fillers(subject)[-1]]
    assert not subject.distance_of("fp16", samples, engine.run).faults(0.99)


@subjects(tiny=60, tiny_tagger=30, sst2=30, ner=6, sst2_student=300, ner_student=200)
def test_qualcomms_emulator_agrees_with_float(subject, count, tmp_path):
    samples = subject.samples(count)
    python = emulators.qnn_python
    device, outputs = run_elsewhere(python, subject.path, samples, "npu", "onnxruntime", tmp_path)
    assert device == "emulated npu"
    found = subject.distance("QNN", samples, outputs)
    assert found.agreement >= 0.98
    assert found.logit_error <= 2 * found.logit_error_limit


@subjects(tiny=4, sst2=12, ner=4, sst2_student=400, ner_student=250)
def test_webgpu_on_software_vulkan_agrees_with_float(subject, count, tmp_path):
    samples = subject.samples(count)
    python = emulators.webgpu_python
    device, outputs = run_elsewhere(python, subject.path, samples, "gpu", "onnxruntime", tmp_path)
    assert device == "emulated gpu"
    assert not subject.distance("WebGPU", samples, outputs).faults(0.99)


@subjects(tiny=0, tiny_tagger=0, sst2=0, ner=0)
def test_the_mobile_checker_gives_core_ml_the_whole_encoder(subject, count, tmp_path):
    import_onnxruntime()
    from onnxruntime.tools import onnx_model_utils as tools
    from onnxruntime.tools.mobile_helpers.usability_checker import check_coreml_partitions

    model = onnx.load_from_string(subject.file.members[target_graph("coreml")])
    tools.make_dim_param_fixed(model.graph, "batch", 1)
    tools.make_dim_param_fixed(model.graph, "tokens", 32)
    (tmp_path / "fixed.onnx").write_bytes(model.SerializeToString())
    subject.file.weights.tofile(tmp_path / WEIGHTS)
    # The checker's optional optimizing is for the CPU, and takes fp16 GELU apart for lack of it.
    fixed = tools.ModelProtoWithShapeInfo(tmp_path / "fixed.onnx").model_with_shape_info

    found = check_coreml_partitions(fixed, True, "coreml_supported_mlprogram_ops.md")
    print(f"\n{subject.name}, Core ML: {found.num_supported_nodes} of {found.num_nodes} nodes")
    assert (found.num_partitions, found.num_supported_nodes) == (1, found.num_nodes)


def assert_as_close_as_here(subject, count, python, title, engine, folder):
    samples = subject.samples(count)
    _, outputs = run_elsewhere(python, subject.path, samples, "cpu", engine, folder)
    there = subject.distance(f"{engine} on {title}", samples, outputs)
    native = open_engine(subject.file, "cpu", engine, 1)
    here = subject.distance_of(f"{engine} here", samples, native.run)
    assert there.agreement >= here.agreement
    assert there.logit_error <= 1.5 * here.logit_error


@pytest.mark.parametrize("engine", ["onnxruntime", pytest.param("openvino", marks=slow)])
@subjects(tiny=30, sst2=4, ner_student=12)
def test_arm64_is_as_close_to_float_as_this_machine(subject, count, engine, tmp_path):
    python = functools.partial(emulators.arm64_python, engines=True)
    assert_as_close_as_here(subject, count, python, "ARM64", engine, tmp_path)


@pytest.mark.parametrize("engine", ["onnxruntime", pytest.param("openvino", marks=slow)])
@subjects(tiny=30, sst2=4, ner_student=12, albert=2)
def test_x86_without_vnni_is_as_close_to_float_as_this_machine(subject, count, engine, tmp_path):
    assert_as_close_as_here(subject, count, emulators.haswell_python, "Haswell", engine, tmp_path)
