"""Each function writes one format's graph, and gives a way to run what it wrote."""

from collections.abc import Callable, Mapping
from pathlib import Path

from edgebert_runtime.engines.onnxruntime_engine import import_onnxruntime
from edgebert_runtime.engines.openvino_engine import CPU_SETTINGS, import_openvino, read_model
from edgebert_runtime.modelfile import ModelFile
from edgebert_runtime.spec import Array, Ids

Exported = Callable[[Mapping[str, Ids]], Array]

ONNX_MODEL = "onnx/model.onnx"
OPENVINO_MODEL = "openvino_model.xml"
OPENVINO_WEIGHTS = "openvino_model.bin"


def write_onnx(file: ModelFile, folder: Path) -> Exported:
    from edgebert_converters.graphs.standard import StandardGraph  # only this format needs onnx

    path = folder / ONNX_MODEL
    path.parent.mkdir()
    path.write_bytes(StandardGraph(file.network()).build().SerializeToString(deterministic=True))
    session = import_onnxruntime().InferenceSession(
        path.read_bytes(), providers=["CPUExecutionProvider"]
    )
    return lambda inputs: session.run(None, dict(inputs))[0]


def write_openvino(file: ModelFile, folder: Path) -> Exported:
    ov, path = import_openvino(), folder / OPENVINO_MODEL
    core = ov.Core()
    try:
        ov.serialize(read_model(core, file), path, folder / OPENVINO_WEIGHTS)
    except RuntimeError as error:  # how OpenVINO reports a full disk
        raise OSError(str(error).strip()) from error
    # From bytes, since Windows cannot move a folder while a file in it is mapped.
    model = core.read_model(path.read_bytes(), (folder / OPENVINO_WEIGHTS).read_bytes())
    compiled = core.compile_model(model, "CPU", CPU_SETTINGS)
    return lambda inputs: compiled(dict(inputs))[0]


WRITERS = {"onnx": write_onnx, "openvino": write_openvino}
