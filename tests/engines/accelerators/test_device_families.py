"""The rows of the device table, for the families whose graphs differ from BERT's."""

from pathlib import Path

import half_arithmetic
import numpy as np
import pytest
from device_subjects import Subject, run_elsewhere

import edgebert
import emulators
from edgebert_converters.built_in import sample_texts
from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine

FURTHER_OPERATORS = {
    "Abs": lambda _, x: np.abs(x),
    "Broadcast": lambda _, x, shape, *unused: x + np.zeros(shape, x.dtype),
    "Concat": lambda given, *parts: np.concatenate(parts, given["axis"]),
    "CumSum": lambda _, x, axis: x.cumsum(int(axis)),
    "Equal": lambda _, a, b: a == b,
    "Greater": lambda _, a, b: a > b,
    "LogicalNot": lambda _, x: ~x,
    "Maximum": lambda _, a, b: np.maximum(a, b),
    "Minimum": lambda _, a, b: np.minimum(a, b),
    "Negative": lambda _, x: -x,
    "Pad": lambda _, x, before, after, *unused: np.pad(x, np.transpose([before, after])),
    "Select": lambda _, condition, a, b: np.where(condition, a, b),
}


@pytest.fixture(scope="module", params=["roberta", "mpnet", "deberta-v2", "modernbert"])
def subject(request, tiny_checkpoint, tmp_path_factory):
    checkpoint, path = tiny_checkpoint(request.param), tmp_path_factory.mktemp("family") / "m.ebert"
    edgebert.convert(checkpoint, path, targets=["webgpu"])
    return Subject(request.param, checkpoint, path, sample_texts())


@pytest.mark.slow
@emulators.slow
def test_intels_compiler_accepts_it(subject):
    printed = emulators.windows_python(Path(__file__).with_name("compile_for_npu.py"), subject.path)
    blobs = [line.split() for line in printed.splitlines()]
    assert {platform for platform, _, size in blobs if int(size)} == {"3720", "4000", "5010"}


def test_openvinos_graph_is_close_to_float_in_fp16(subject, monkeypatch):
    for name, operator in FURTHER_OPERATORS.items():
        monkeypatch.setitem(half_arithmetic._ARITHMETIC, name, operator)
    engine = AcceleratedEngine(half_arithmetic.HalfGpu("gpu"), subject.file, None)
    assert not subject.distance_of("fp16", subject.samples(20), engine.run).faults(0.99)


@pytest.mark.slow
def test_webgpu_on_software_vulkan_agrees_with_float(subject, tmp_path):
    samples, python = subject.samples(4), emulators.webgpu_python
    device, outputs = run_elsewhere(python, subject.path, samples, "gpu", "onnxruntime", tmp_path)
    assert device == "emulated gpu"
    assert not subject.distance("WebGPU", samples, outputs).faults(0.99)
