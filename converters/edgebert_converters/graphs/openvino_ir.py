"""Turn an ONNX graph into OpenVINO IR whose constants point into the shared store."""

import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx

from edgebert_runtime.engines.openvino_engine import import_openvino, shared_core
from edgebert_runtime.format.writing import WeightStore


def to_openvino_ir(graph: onnx.ModelProto, store: WeightStore) -> bytes:
    ov = import_openvino()
    model = shared_core().read_model(graph.SerializeToString(), b"")
    with tempfile.TemporaryDirectory() as folder:
        text, constants = Path(folder, "model.xml"), Path(folder, "model.bin")
        ov.serialize(model, text, constants)
        root = ElementTree.fromstring(text.read_bytes())
        content = np.fromfile(constants, np.uint8)

    for layer in root.iter("layer"):
        kind = layer.attrib["type"]
        if kind not in ("Parameter", "Result"):
            # OpenVINO's own names hold a counter that differs from one conversion to the next.
            layer.set("name", f"{kind}{layer.attrib['id']}")
        if kind == "Const":
            (data,) = layer.iter("data")
            start, size = int(data.attrib["offset"]), int(data.attrib["size"])
            data.set("offset", str(store.place_constant(content[start : start + size])))
    return bytes(ElementTree.tostring(root))
