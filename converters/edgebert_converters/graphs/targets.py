"""Add a graph for each target to a model file. All of them use the weights that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edgebert_converters.graphs.cpu_backend import CpuBackend
from edgebert_converters.graphs.encoder_only import CoreMlGraph, WebGpuGraph
from edgebert_converters.graphs.half_range import measure_shrinks
from edgebert_converters.graphs.portable import PortableGraph
from edgebert_converters.graphs.qnn import QnnGraph, Range, RangeGraph
from edgebert_runtime.engines.accelerators.backend import target_graph
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.batching import batches
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.writing import assemble

# Other text may go past what calibration saw. Of 16 bits, this costs about half of one.
_HEADROOM = 1.5


def with_targets(file: ModelFile, targets: Sequence[str], calibration: Sequence[Row]) -> ModelFile:
    """Verification adds each target's known answers."""
    members, wide = dict(file.members), file.widened()
    for target in targets:
        graph = _form(wide, target, calibration).build()
        members[target_graph(target)] = graph.SerializeToString(deterministic=True)
    facts = {**file.manifest, "targets": {target: {"known_answers": []} for target in targets}}
    return assemble(file.spec, file.manifest["tensors"], members, file.weights, facts)


def _form(file: ModelFile, target: str, calibration: Sequence[Row]) -> PortableGraph:
    network = file.network()
    offsets = {name: offset for name, (_, _, offset) in file.manifest["tensors"].items()}
    if target == "qnn":
        return QnnGraph(network, offsets, _ranges(file, offsets, calibration))
    if target == "coreml":
        return CoreMlGraph(network, offsets, measure_shrinks(network, file.tokenizer()))
    return WebGpuGraph(network, offsets)


def _ranges(file: ModelFile, offsets: Mapping[str, int], rows: Sequence[Row]) -> list[Range]:
    graph = RangeGraph(file.network(), offsets).build().SerializeToString()
    measuring = replace(file, members={target_graph("ranges"): graph})
    measure = CpuBackend("ranges", fixed_shapes=False).compile(measuring, 0, None)
    # Attention over few tokens averages little away, so the shortest text has values of its own.
    rows = [*rows, Row(*file.tokenizer().frame([]))]
    seen = np.array([measure(ids, types, np.ones_like(ids)) for _, ids, types in batches(rows)])
    lows, highs = seen[:, 0::2].min(axis=0), seen[:, 1::2].max(axis=0)
    return [Range(_widened(low), _widened(high)) for low, high in zip(lows, highs, strict=True)]


def _widened(limit: float) -> float:
    return float(f"{limit * _HEADROOM:.3g}")  # further digits would only record rounding noise
