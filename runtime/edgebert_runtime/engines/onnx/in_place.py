"""Point an ONNX graph's weights at the model file on disk.

Given weights in memory, ONNX Runtime holds all of them beside its packed copies while it loads.
From a file, it reads one int8 matrix at a time and lets go of it once it is packed.
"""

import os

from edgebert_runtime.format.modelfile import ONNX_GRAPH, ModelFile, OnDisk
from edgebert_runtime.format.spec import Array
from edgebert_runtime.protobuf import fields, sized_field

# Field numbers from onnx.proto.
_GRAPH, _INITIALIZER, _TENSOR_NAME, _EXTERNAL_DATA, _KEY, _VALUE = 7, 5, 8, 13, 1, 2


def graph_in_place(file: ModelFile, disk: OnDisk) -> tuple[bytes, dict[str, Array]]:
    """The graph, and a copy of each weight that is not packed, so none stays tied to the file."""
    network, tensors = file.network(), file.manifest["tensors"]
    packed = {
        f"{name}.weight"
        for name, precision in network.spec.precisions.items()
        if precision == "int8" and not name.startswith("embeddings.")
    }
    copies: dict[str, Array] = {}

    def relocated(initializer: bytes) -> bytes:
        parts = list(fields(initializer))
        name = next(part.value for part in parts if part.number == _TENSOR_NAME).decode()
        if name not in tensors:
            return initializer  # a constant inside the graph
        offset, view = tensors[name][2], network.weights[name]
        if name not in packed:
            copies[name] = disk.read(offset, view.nbytes).view(view.dtype).reshape(view.shape)
        place = {"location": os.path.basename(disk.path), "offset": disk.start + offset}
        entries = (
            sized_field(_KEY, key.encode()) + sized_field(_VALUE, str(value).encode())
            for key, value in place.items()
        )
        kept = [part.whole for part in parts if part.number != _EXTERNAL_DATA]
        return b"".join([*kept, *(sized_field(_EXTERNAL_DATA, entry) for entry in entries)])

    def graph(message: bytes) -> bytes:
        return b"".join(
            sized_field(number, relocated(value)) if number == _INITIALIZER else whole
            for number, value, whole in fields(message)
        )

    model = b"".join(
        sized_field(number, graph(value)) if number == _GRAPH else whole
        for number, value, whole in fields(file.members[ONNX_GRAPH])
    )
    return model, copies
