"""Build an ONNX graph one call per operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgebert_runtime.engines.base import BATCH, TOKENS
from edgebert_runtime.format.modelfile import WEIGHTS
from edgebert_runtime.format.spec import Array

OPSET = 21
IR_VERSION = 10
MICROSOFT = "com.microsoft"

Shape = Sequence[int | str]


class GraphBuilder:
    """Values are named by strings. With `offsets`, weights are referred to instead of included."""

    def __init__(self, weights: Mapping[str, Array], offsets: Mapping[str, int] | None) -> None:
        self._weights, self._offsets = weights, offsets
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: dict[str, onnx.ValueInfoProto] = {}
        self._initializers: dict[str, onnx.TensorProto] = {}
        self._constants: dict[tuple[str, tuple[int, ...], bytes], str] = {}

    def input(self, name: str, dtype: Any = np.int64, shape: Shape = (BATCH, TOKENS)) -> str:
        self._inputs[name] = _declared(name, dtype, shape)
        return name

    def weight(self, name: str) -> str:
        if name in self._initializers:
            return name
        array = self._weights[name]
        if self._offsets is None:
            tensor = numpy_helper.from_array(array, name)
        else:
            tensor = onnx.TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=onnx.TensorProto.EXTERNAL,
            )
            place = {"location": WEIGHTS, "offset": self._offsets[name], "length": array.nbytes}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        self._initializers[name] = tensor
        return name

    def constant(self, value: Any, dtype: Any = np.float32) -> str:
        array = np.asarray(value, dtype)
        key = (array.dtype.name, array.shape, array.tobytes())
        name = self._constants.setdefault(key, f"constant{len(self._constants)}")
        self._initializers[name] = numpy_helper.from_array(array, name)
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def stored_floats(self, name: str) -> Array | None:
        """What a float32 weight or constant holds. None for any other value."""
        stored = self._initializers.get(name)
        if stored is None or stored.data_type != onnx.TensorProto.FLOAT:
            return None
        return self._weights[name] if name in self._weights else numpy_helper.to_array(stored)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        return self.op_with_outputs(1, kind, *inputs, **attributes)[0]

    def op_with_outputs(self, count: int, kind: str, *inputs: str, **attributes: Any) -> list[str]:
        name = f"{kind}{len(self._nodes)}"
        outputs = [f"{name}_{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))
        return outputs

    def finish(
        self, value: str, name: str, shape: Shape, dtype: Any = np.float32
    ) -> onnx.ModelProto:
        assert self._nodes[-1].output == [value]
        self._nodes[-1].output[0] = name
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            list(self._inputs.values()),
            [_declared(name, dtype, shape)],
            list(self._initializers.values()),
        )
        opsets = [helper.make_opsetid("", OPSET)]
        if any(node.domain == MICROSOFT for node in self._nodes):
            opsets.append(helper.make_opsetid(MICROSOFT, 1))
        return helper.make_model(
            graph, ir_version=IR_VERSION, opset_imports=opsets, producer_name="edgebert"
        )


def _declared(name: str, dtype: Any, shape: Shape) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, shape)
