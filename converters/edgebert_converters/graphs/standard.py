"""The graph that is exported: int8 products like the CPU's, in standard operators, with a mask."""

import numpy as np
import onnx

from edgebert_converters.graphs.hub_outputs import HubGraph
from edgebert_converters.passes.quantize import SMALLEST_RANGE, STEPS


class StandardGraph(HubGraph):
    def product(self, x: str, name: str) -> str:
        if self.network.precision(name) != "int8":
            return super().product(x, name)
        graph, op = self.graph, self.op
        peak = op("ReduceMax", op("Abs", x), graph.integers(-1))
        peak = op("Max", peak, graph.constant(SMALLEST_RANGE))
        step, zero = graph.constant(1 / STEPS), graph.constant(128, np.uint8)
        rounded = op("QuantizeLinear", op("Div", x, peak), step, zero)
        whole = op("MatMulInteger", rounded, graph.weight(f"{name}.weight"), zero)
        scaled = op(
            "Mul", op("Cast", whole, to=onnx.TensorProto.FLOAT), graph.weight(f"{name}.scale")
        )
        return op("Mul", scaled, op("Mul", peak, step))
