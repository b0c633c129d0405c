"""Each function writes one format's graph, and gives a way to run what it wrote."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edgebert_converters.tasks import task_for
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.engines.openvino_engine import (
    CPU_SETTINGS,
    import_openvino,
    read_model,
    shared_core,
)
from edgebert_runtime.engines.parallel import allowed_cores
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Ids

Exported = Callable[[Mapping[str, Ids]], Array]

ONNX_MODEL = "onnx/model.onnx"
OPENVINO_MODEL = "openvino_model.xml"
OPENVINO_WEIGHTS = "openvino_model.bin"


def write_onnx(file: ModelFile, folder: Path) -> Exported:
    from edgebert_converters.graphs.standard import StandardGraph  # only this format needs onnx

    path = folder / ONNX_MODEL
    path.parent.mkdir()
    path.write_bytes(StandardGraph(file.network()).build().SerializeToString(deterministic=True))
    ort = import_onnxruntime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = allowed_cores()
    session = ort.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    return lambda inputs: _joined(session.run(None, dict(inputs)))


def write_openvino(file: ModelFile, folder: Path) -> Exported:
    ov, path = import_openvino(), folder / OPENVINO_MODEL
    core = shared_core()
    model = _openvino_model(core, file)
    try:
        ov.serialize(model, path, folder / OPENVINO_WEIGHTS)
    except RuntimeError as error:  # how OpenVINO reports a full disk
        raise OSError(str(error).strip()) from error
    # From bytes, since Windows cannot move a folder while a file in it is mapped.
    model = core.read_model(path.read_bytes(), (folder / OPENVINO_WEIGHTS).read_bytes())
    settings = {**CPU_SETTINGS, "INFERENCE_NUM_THREADS": allowed_cores()}
    compiled = core.compile_model(model, "CPU", settings)
    return lambda inputs: _joined(compiled(dict(inputs)).to_tuple())


def _openvino_model(core: Any, file: ModelFile) -> Any:
    head = file.spec.head
    if head.output != "word states" and not task_for(head).split_logits:
        return read_model(core, file)
    # The file's own graph ends differently. Only building another needs onnx.
    from edgebert_converters.graphs.half_range import measure_shrinks
    from edgebert_converters.graphs.hub_outputs import HubHalfRangeGraph

    network = file.network()
    graph = HubHalfRangeGraph(network, None, measure_shrinks(network, file.tokenizer()))
    return core.read_model(graph.build().SerializeToString(), b"")


def _joined(outputs: Sequence[Array]) -> Array:
    """Start and end logits go side by side, as our engines give them."""
    return outputs[0] if len(outputs) == 1 else np.stack(outputs, axis=-1)


WRITERS = {"onnx": write_onnx, "openvino": write_openvino}
