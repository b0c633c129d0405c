"""What one core of this machine can do at best, and so the least time that a model could take."""

import time

import numpy as np

from edgebert_converters.graphs.builder import MICROSOFT, GraphBuilder
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.format.modelfile import ModelFile

INT8, FLOAT = "int8 GMAC/s", "float32 GMAC/s"
MEMORY = "memory GB/s"
_ROWS, _SIZE = 192, 768  # everything fits the cache


def measure():
    memory = np.ones(1 << 26, np.float32)
    return {
        INT8: _matrix_rate(int8=True),
        FLOAT: _matrix_rate(int8=False),
        MEMORY: memory.nbytes / _best_seconds(memory.max, 10) / 1e9,
    }


def _matrix_rate(int8):
    """Of ONNX Runtime's kernel, with nothing around it."""
    graph = GraphBuilder({}, None)
    kind = np.uint8 if int8 else np.float32
    x = graph.input("x", kind, [_ROWS, _SIZE])
    weight = graph.constant(np.ones((_SIZE, _SIZE)), np.int8 if int8 else np.float32)
    if int8:
        one = graph.constant(1)
        y = graph.op("MatMulIntegerToFloat", x, weight, one, one, domain=MICROSOFT)
    else:
        y = graph.op("MatMul", x, weight)
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = graph.finish(y, "y", [_ROWS, _SIZE]).SerializeToString()
    session, feed = onnxruntime.InferenceSession(model, options), np.ones((_ROWS, _SIZE), kind)
    return _ROWS * _SIZE**2 / _best_seconds(lambda: session.run(None, {"x": feed}), 300) / 1e9


def _best_seconds(call, tries):
    def seconds():
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(seconds() for _ in range(tries))


def work(path, lengths):
    """The multiply-adds that texts of these lengths need, and the weights that they read."""
    network = ModelFile.read(path).network()
    layers, int8, floats, read = network.spec.layers, 0, 0, 0
    for depth, layer in enumerate(layers, start=1):
        qkv, *rest = (
            network.weights[f"{layer.block}.{name}.weight"].size
            for name in ("qkv", "mix", "expand", "contract")
        )
        read += qkv + sum(rest)
        for length in lengths:
            queries = 1 if depth == len(layers) and network.spec.head.reads_first_token else length
            int8 += length * qkv + queries * sum(rest)
            floats += 2 * queries * length * layer.heads * layer.head_size
    shared = len(layers) / len({layer.block for layer in layers})
    return {"int8": int8, "float": floats, "bytes": read / shared}


def least_milliseconds(work, ceilings):
    """With arithmetic and reading fully overlapped, and all else free."""
    arithmetic = work["int8"] / ceilings[INT8] + work["float"] / ceilings[FLOAT]
    return max(arithmetic / work["cores"], work["bytes"] / ceilings[MEMORY]) / 1e6
