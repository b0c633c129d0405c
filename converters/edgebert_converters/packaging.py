"""Put a network, its graphs and its tokenizer together as a model file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from edgebert_converters.graphs.cpu import CpuGraph
from edgebert_converters.graphs.half_range import HalfRangeGraph, measure_shrinks
from edgebert_converters.graphs.openvino_ir import to_openvino_ir
from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.engines.onnx.engine import OnnxRuntimeEngine, import_onnxruntime
from edgebert_runtime.engines.openvino_engine import import_openvino
from edgebert_runtime.engines.selection import check_threads
from edgebert_runtime.format.modelfile import ONNX_GRAPH, OPENVINO_GRAPH, TOKENIZER, ModelFile
from edgebert_runtime.format.schema import fitted_tensors
from edgebert_runtime.format.spec import Network
from edgebert_runtime.format.writing import WeightStore, assemble, with_packed
from edgebert_runtime.tokenizer import Tokenizer


def package(
    network: Network, tokenizer: Tokenizer, origin: Mapping[str, Any], aimed_at: str = "int8"
) -> ModelFile:
    """A file that runs. Verification adds its report and known answers.

    `aimed_at` is the precision that a quantized one states.
    """
    store, fitted = WeightStore(), fitted_tensors(network)
    tensors: dict[str, Any] = {}
    for name, packed in sorted(network.packed.items()):
        if not np.array_equal(wide := packed.widened(), network.weights[name]):
            raise ValueError(f"{name} has changed since it was packed")
        tensors[name] = ["int8", wide.shape, store.place_apart(wide)]
    tensors |= store.add(
        {
            name: t
            for name, t in network.weights.items()
            if name not in fitted and name not in tensors
        }
    )
    members = {TOKENIZER: tokenizer.to_bytes(), ONNX_GRAPH: _cpu_graph(network, tensors)}
    if _loads(import_openvino):  # only OpenVINO can write its graph
        portable = HalfRangeGraph(network, None, measure_shrinks(network, tokenizer))
        members[OPENVINO_GRAPH] = to_openvino_ir(portable.build(), store)
    if fitted:  # last, and sharing no bytes, so that `with_head` can replace them
        store = WeightStore(store.to_bytes())
        tensors |= store.add(fitted)
    weights = store.to_bytes()
    if network.packed:
        tensors, weights = with_packed(tensors, weights, network.packed)
    facts: dict[str, Any] = {
        "origin": dict(origin),
        "precision": aimed_at if network.spec.precisions else "fp32",
        "known_answers": [],
        "report": None,
    }
    return assemble(network.spec, tensors, members, weights, facts)


def engine_for(network: Network, threads: int | None = None) -> Engine:
    """Run a network as it is, without making a file of it: on ONNX Runtime, or else on numpy."""
    store = WeightStore()
    tensors = store.add(network.weights)
    manifest = {**network.spec.to_manifest(), "tensors": tensors}
    if not _loads(import_onnxruntime):
        return NumpyEngine(ModelFile(manifest, {}, store.to_bytes()))
    file = ModelFile(manifest, {ONNX_GRAPH: _cpu_graph(network, tensors)}, store.to_bytes())
    return OnnxRuntimeEngine(file, check_threads(threads))


def _cpu_graph(network: Network, tensors: Mapping[str, Any]) -> bytes:
    offsets = {name: offset for name, (_, _, offset) in tensors.items()}
    graph: bytes = CpuGraph(network, offsets).build().SerializeToString(deterministic=True)
    return graph


def _loads(import_engine: Callable[[], object]) -> bool:
    """Some systems have no wheel for an engine."""
    try:
        import_engine()
    except ImportError:
        return False
    return True
