"""Run a model file on ONNX Runtime."""

import os
from typing import Any

from edgebert_runtime.engines.base import INPUT_IDS, TYPE_IDS
from edgebert_runtime.modelfile import ONNX_GRAPH, WEIGHTS, ModelFile
from edgebert_runtime.spec import Array, Ids

_FATAL_ONLY = 4  # failures reach the caller as exceptions, so the log would only repeat them


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows does not read the variable
    return onnxruntime


class OnnxRuntimeEngine:
    name = "onnxruntime"
    device = "cpu"

    def __init__(self, file: ModelFile, threads: int | None) -> None:
        ort = import_onnxruntime()
        options = ort.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = threads or 0
        # Workers spin between the nodes of a call, which is fast, and sleep once it returns.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A plan is kept for every input shape, and nearly every text brings a new one.
        options.enable_mem_pattern = False
        options.add_external_initializers_from_files_in_memory(
            [WEIGHTS], [file.weights], [len(file.weights)]
        )
        self._session = ort.InferenceSession(
            file.members[ONNX_GRAPH],
            options,
            providers=["CPUExecutionProvider"],
            # The fused operator is several times slower than the two it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._session.disable_fallback()
        self._reads_segments = any(entry.name == TYPE_IDS for entry in self._session.get_inputs())

    def run(self, ids: Ids, type_ids: Ids) -> Array:
        feed = {INPUT_IDS: ids, TYPE_IDS: type_ids} if self._reads_segments else {INPUT_IDS: ids}
        output: Array = self._session.run(None, feed)[0]
        return output
