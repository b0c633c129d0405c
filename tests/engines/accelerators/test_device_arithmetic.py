"""Arithmetic that goes wrong on some hardware: fp16's range, and int8 sums without VNNI."""

from dataclasses import replace

import numpy as np
import pytest
from device_subjects import Sample, run_elsewhere
from half_arithmetic import HalfGpu

import emulators
from edgebert_converters import packaging
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.graphs import portable
from edgebert_converters.passes import quantize
from edgebert_converters.verify.samples import encode
from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.engines.openvino_engine import OpenVinoEngine


@pytest.fixture
def checkpoint(tiny_checkpoint):
    return load_checkpoint(str(tiny_checkpoint()))


def packaged(checkpoint, network):
    return packaging.package(network, checkpoint.tokenizer, checkpoint.origin)


def samples_for(checkpoint):
    return [Sample(t, encode(checkpoint.tokenizer, t, None, 24)) for t in sample_texts()[:12]]


def error_in_fp16(checkpoint, network):
    file, rows = packaged(checkpoint, network), [sample.row for sample in samples_for(checkpoint)]
    exact = np.array(NumpyEngine(file).run(rows))
    rounded = np.array(AcceleratedEngine(HalfGpu("gpu"), file, None).run(rows))
    return np.abs(rounded - exact).max()


def test_the_mask_is_finite_in_fp16(checkpoint, monkeypatch):
    assert error_in_fp16(checkpoint, checkpoint.network) < 0.03
    monkeypatch.setattr(portable, "MASKED", np.finfo(np.float32).min)
    with pytest.raises(NotFiniteError):
        error_in_fp16(checkpoint, checkpoint.network)


def test_large_values_into_layer_norm_stay_close_in_fp16(checkpoint, monkeypatch):
    weights = dict(checkpoint.network.weights)
    weights["block0.contract.weight"] = weights["block0.contract.weight"] * 1000
    network = replace(checkpoint.network, weights=weights)
    assert error_in_fp16(checkpoint, network) < 0.03
    monkeypatch.setattr(packaging, "measure_shrinks", lambda *arguments: {})
    assert not error_in_fp16(checkpoint, network) < 0.3


@pytest.mark.slow
def test_int8_sums_do_not_saturate_without_vnni(checkpoint, tmp_path, monkeypatch):
    """The worst case: a matrix of equal weights, fed a row of equal, positive values."""
    weights = dict(checkpoint.network.weights)
    weights["block1.contract.weight"] = np.tile(np.linspace(-0.01, 0.01, 32, dtype="f4"), (64, 1))
    weights["block1.expand.bias"] = np.full(64, 8, np.float32)
    network, samples = replace(checkpoint.network, weights=weights), samples_for(checkpoint)
    exact = NumpyEngine(packaged(checkpoint, network)).run([s.row for s in samples])

    def error_on_haswell():
        path = tmp_path / "worst.ebert"
        packaged(checkpoint, quantize.quantize(network, {"block1.contract": "int8"})).write(path)
        python = emulators.haswell_python
        _, outputs = run_elsewhere(python, path, samples, "cpu", "onnxruntime", tmp_path)
        return np.abs(np.subtract(outputs, exact)).max()

    assert error_on_haswell() < 0.02
    monkeypatch.setattr(quantize, "column_ranges", lambda matrix: np.abs(matrix).max(axis=0))
    assert error_on_haswell() > 0.1


def test_openvino_computes_in_float32_on_a_cpu(checkpoint):
    compiled = OpenVinoEngine(packaged(checkpoint, checkpoint.network), 1)._compiled
    assert compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"
    assert not compiled.get_property("ENABLE_CPU_PINNING")
