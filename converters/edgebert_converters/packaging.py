"""Put a network, its graphs and its tokenizer together as a model file."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from edgebert_converters.graphs.cpu import CpuGraph
from edgebert_converters.graphs.half_range import HalfRangeGraph, measure_shrinks
from edgebert_converters.graphs.openvino_ir import to_openvino_ir
from edgebert_converters.graphs.store import WeightStore
from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.onnx.engine import OnnxRuntimeEngine
from edgebert_runtime.format.modelfile import ONNX_GRAPH, OPENVINO_GRAPH, TOKENIZER, ModelFile
from edgebert_runtime.format.spec import Network
from edgebert_runtime.format.versions import oldest_version
from edgebert_runtime.tokenizer import Tokenizer
from edgebert_runtime.version import __version__


def package(network: Network, tokenizer: Tokenizer, origin: Mapping[str, Any]) -> ModelFile:
    """A file that runs. Verification adds its report and known answers."""
    store, offsets = _stored(network)
    portable = HalfRangeGraph(network, None, measure_shrinks(network, tokenizer))
    members = {
        TOKENIZER: tokenizer.to_bytes(),
        ONNX_GRAPH: CpuGraph(network, offsets).build().SerializeToString(deterministic=True),
        OPENVINO_GRAPH: to_openvino_ir(portable.build(), store),
    }
    weights = store.to_bytes()
    spec = network.spec.to_json()
    content = {
        "spec": spec,
        "tensors": {
            name: [tensor.dtype.name, tensor.shape, offsets[name]]
            for name, tensor in network.weights.items()
        },
    }
    identity = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for part in (*members.values(), weights.data):
        identity.update(part)
    manifest: dict[str, Any] = {
        **content,
        "format_version": oldest_version(spec, members[TOKENIZER]),
        "hash": identity.hexdigest(),
        "origin": dict(origin),
        "precision": "int8" if network.spec.precisions else "fp32",
        "written_by": __version__,
        "known_answers": [],
        "report": None,
    }
    return ModelFile(manifest, members, weights)


def engine_for(network: Network, threads: int | None = None) -> Engine:
    """Run a network on ONNX Runtime as it is, without making a file of it."""
    store, offsets = _stored(network)
    graph = CpuGraph(network, offsets).build().SerializeToString()
    return OnnxRuntimeEngine(ModelFile({}, {ONNX_GRAPH: graph}, store.to_bytes()), threads)


def _stored(network: Network) -> tuple[WeightStore, dict[str, int]]:
    store = WeightStore()
    return store, {name: store.place(network.weights[name]) for name in sorted(network.weights)}
