"""The graph for ONNX Runtime on a CPU: int8 products with one activation scale for each token."""

import numpy as np

from edgebert_converters.graphs.builder import MICROSOFT
from edgebert_converters.graphs.portable import PortableGraph
from edgebert_converters.quantize import SMALLEST_RANGE, STEPS


class CpuGraph(PortableGraph):
    def product(self, x: str, name: str) -> str:
        if self.network.precision(name) != "int8":
            return super().product(x, name)
        graph, op = self.graph, self.op
        step, zero = graph.constant(1 / STEPS), graph.constant(128, np.uint8)
        largest = op("ReduceMax", op("Abs", x), graph.integers(-1))
        largest = op("Max", largest, graph.constant(SMALLEST_RANGE))
        rounded = op("QuantizeLinear", op("Div", x, largest), step, zero)
        weight, scale = graph.weight(f"{name}.weight"), graph.weight(f"{name}.scale")
        product = op("MatMulIntegerToFloat", rounded, weight, step, scale, zero, domain=MICROSOFT)
        return op("Mul", product, largest)

    def masked(self, scores: str) -> str:
        return scores  # batches on a CPU are never padded
