"""Put a network, its graphs and its tokenizer together as a model file."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from edgebert_converters.graphs.cpu import CpuGraph
from edgebert_converters.graphs.half_range import HalfRangeGraph, measure_shrinks
from edgebert_converters.graphs.openvino_ir import to_openvino_ir
from edgebert_converters.graphs.store import WeightStore
from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.engines.onnx.engine import OnnxRuntimeEngine, import_onnxruntime
from edgebert_runtime.engines.openvino_engine import import_openvino
from edgebert_runtime.engines.selection import check_threads
from edgebert_runtime.format.modelfile import ONNX_GRAPH, OPENVINO_GRAPH, TOKENIZER, ModelFile
from edgebert_runtime.format.spec import Network
from edgebert_runtime.format.versions import oldest_version
from edgebert_runtime.tokenizer import Tokenizer
from edgebert_runtime.version import __version__


def package(network: Network, tokenizer: Tokenizer, origin: Mapping[str, Any]) -> ModelFile:
    """A file that runs. Verification adds its report and known answers."""
    store, offsets = _stored(network)
    members = {
        TOKENIZER: tokenizer.to_bytes(),
        ONNX_GRAPH: CpuGraph(network, offsets).build().SerializeToString(deterministic=True),
    }
    if _loads(import_openvino):  # only OpenVINO can write its graph
        portable = HalfRangeGraph(network, None, measure_shrinks(network, tokenizer))
        members[OPENVINO_GRAPH] = to_openvino_ir(portable.build(), store)
    weights = store.to_bytes()
    content = _content(network, offsets)
    identity = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for part in (*members.values(), weights.data):
        identity.update(part)
    manifest: dict[str, Any] = {
        **content,
        "format_version": oldest_version(content["spec"], members[TOKENIZER]),
        "hash": identity.hexdigest(),
        "origin": dict(origin),
        "precision": "int8" if network.spec.precisions else "fp32",
        "written_by": __version__,
        "known_answers": [],
        "report": None,
    }
    return ModelFile(manifest, members, weights)


def engine_for(network: Network, threads: int | None = None) -> Engine:
    """Run a network as it is, without making a file of it: on ONNX Runtime, or else on numpy."""
    store, offsets = _stored(network)
    if not _loads(import_onnxruntime):
        return NumpyEngine(ModelFile(_content(network, offsets), {}, store.to_bytes()))
    graph = CpuGraph(network, offsets).build().SerializeToString()
    return OnnxRuntimeEngine(
        ModelFile({}, {ONNX_GRAPH: graph}, store.to_bytes()), check_threads(threads)
    )


def _content(network: Network, offsets: Mapping[str, int]) -> dict[str, Any]:
    return {
        "spec": network.spec.to_json(),
        **({"usage": usage} if (usage := network.spec.head.usage) else {}),
        "tensors": {
            name: [tensor.dtype.name, tensor.shape, offsets[name]]
            for name, tensor in network.weights.items()
        },
    }


def _loads(import_engine: Callable[[], object]) -> bool:
    """Some systems have no wheel for an engine."""
    try:
        import_engine()
    except ImportError:
        return False
    return True


def _stored(network: Network) -> tuple[WeightStore, dict[str, int]]:
    store = WeightStore()
    return store, {name: store.place(network.weights[name]) for name in sorted(network.weights)}
