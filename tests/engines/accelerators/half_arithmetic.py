"""Evaluate an OpenVINO model as a device that has only fp16 would.

Every constant and every operator's result is rounded to fp16. Matrix products sum in float32, as
the hardware does. LayerNorm rounds each of its steps, which is the worst that a driver could do.
"""

import numpy as np
import torch

from edgebert_runtime.engines.accelerators.backend import Backend
from edgebert_runtime.engines.accelerators.intel import fixed_model
from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.engines.openvino_engine import read_model, shared_core


def half(x):
    x = np.asarray(x)
    if x.dtype.kind != "f":
        return x
    return torch.tensor(x).half().float().numpy()  # numpy's own fp16 is many times slower


def _normalize(attributes, x, axes):
    assert axes.ravel().tolist() in ([-1], [x.ndim - 1])
    centred = half(x - half(x.mean(axis=-1, keepdims=True)))
    squares = half(half(centred * centred).sum(axis=-1, keepdims=True))
    variance = half(half(squares / x.shape[-1]) + half(attributes["eps"]))
    return centred / half(np.sqrt(variance))


def _softmax(attributes, x):
    powers = half(np.exp(half(x - x.max(axis=attributes["axis"], keepdims=True))))
    return powers / half(powers.sum(axis=attributes["axis"], keepdims=True))


def _gelu(attributes, x):
    kind = {"erf": "none", "tanh": "tanh"}[attributes["approximation_mode"].lower()]
    return torch.nn.functional.gelu(torch.tensor(x), approximate=kind).numpy()


def _matmul(attributes, a, b):
    assert not attributes["transpose_b"]
    return (a.swapaxes(-1, -2) if attributes["transpose_a"] else a) @ b


def _slice(attributes, x, starts, stops, steps, axes):
    index = [slice(None)] * x.ndim
    for axis, *limits in zip(axes, starts, stops, steps, strict=True):
        index[axis] = slice(*limits)
    return x[tuple(index)]


_ARITHMETIC = {
    "Add": lambda _, a, b: a + b,
    "Subtract": lambda _, a, b: a - b,
    "Multiply": lambda _, a, b: a * b,
    "Relu": lambda _, x: np.maximum(x, 0),
    "Tanh": lambda _, x: np.tanh(x),
    "Gelu": _gelu,
    "MatMul": _matmul,
    "MVN": _normalize,
    "Softmax": _softmax,
    "Convert": lambda given, x: x.astype("f4" if given["destination_type"][0] == "f" else "i8"),
    "Gather": lambda _, x, indices, axis: np.take(x, indices, int(axis)),
    "ShapeOf": lambda _, x: np.array(x.shape),
    "Range": lambda _, *limits: np.arange(*(limit.item() for limit in limits)),
    "Broadcast": lambda _, x, shape, *unused: np.broadcast_to(x, shape),
    "Slice": _slice,
    "Transpose": lambda _, x, order: x.transpose(order),
    "VariadicSplit": lambda _, x, axis, sizes: np.split(x, np.cumsum(sizes)[:-1], int(axis)),
}


class HalfEvaluator:
    """Takes a model with fixed shapes."""

    def __init__(self, model):
        self._constants, self._steps = {}, []
        for node in model.get_ordered_ops():
            sources = [
                (port.get_node().get_name(), port.get_index()) for port in node.input_values()
            ]
            if node.get_type_name() == "Constant":
                self._constants[node.get_name()] = [half(node.data)]
            elif sources and all(name in self._constants for name, _ in sources):
                self._constants[node.get_name()] = _apply(node, sources, self._constants)
            else:
                self._steps.append((node, sources))

    def __call__(self, inputs):
        values = dict(self._constants)
        with np.errstate(all="ignore"):
            for node, sources in self._steps:
                if node.get_type_name() == "Parameter":
                    values[node.get_name()] = [half(inputs[node.output(0).get_any_name()])]
                else:
                    values[node.get_name()] = result = _apply(node, sources, values)
        return result[0]


def _apply(node, sources, values):
    kind, inputs = node.get_type_name(), [values[name][index] for name, index in sources]
    if kind in ("Reshape", "Squeeze", "Unsqueeze", "Result"):
        return [inputs[0].reshape(list(node.get_output_shape(0)))]
    result = _ARITHMETIC[kind](node.get_attributes(), *inputs)
    return result if isinstance(result, list) else [half(result)]


class HalfGpu(Backend):
    """Runs the very model that the runtime hands to Intel's GPU."""

    name = engine = "openvino"

    def find(self):
        return Hardware("fp16 arithmetic", "", emulated=True)

    def compile(self, file, length, folder):
        evaluate = HalfEvaluator(fixed_model(read_model(shared_core(), file), length))
        names = ("input_ids", "token_type_ids", "attention_mask")
        return lambda *inputs: evaluate(dict(zip(names, inputs, strict=True)))
