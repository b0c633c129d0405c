"""Run a model file on ONNX Runtime."""

import contextlib
import os
from typing import Any

from edgebert_runtime.engines.base import INPUT_IDS, TYPE_IDS
from edgebert_runtime.engines.onnx_in_place import graph_in_place
from edgebert_runtime.modelfile import ONNX_GRAPH, WEIGHTS, ModelFile, OnDisk
from edgebert_runtime.spec import Array, Ids

_FATAL_ONLY = 4  # failures reach the caller as exceptions, so the log would only repeat them
_BORROW_WEIGHTS = "session.use_external_initializer_file_buffers_directly"
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows does not read the variable
    return onnxruntime


def _allowed_cores() -> int:
    """0 lets the engine take every physical core, even those that this process was denied."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0
    return allowed if allowed < (os.cpu_count() or 0) else 0


class OnnxRuntimeEngine:
    name = "onnxruntime"
    device = "cpu"

    def __init__(self, file: ModelFile, threads: int | None) -> None:
        self._borrowed: list[Any] = []  # what the session reads in place, and must outlive it
        self._session: Any = None
        if file.on_disk:
            # The engine refuses some file names and links. Reading the weights in always works.
            with contextlib.suppress(Exception):
                self._session = self._from_disk(file, file.on_disk, _options(threads))
        self._session = self._session or self._from_memory(file.in_memory(), _options(threads))
        self._reads_segments = any(entry.name == TYPE_IDS for entry in self._session.get_inputs())

    def run(self, ids: Ids, type_ids: Ids) -> Array:
        feed = {INPUT_IDS: ids, TYPE_IDS: type_ids} if self._reads_segments else {INPUT_IDS: ids}
        output: Array = self._session.run(None, feed)[0]
        return output

    def _from_memory(self, file: ModelFile, options: Any) -> Any:
        weights = file.weights
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
        return _session(file.members[ONNX_GRAPH], options)

    def _from_disk(self, file: ModelFile, disk: OnDisk, options: Any) -> Any:
        graph, copies = graph_in_place(file, disk)
        values = [import_onnxruntime().OrtValue.ortvalue_from_numpy(c) for c in copies.values()]
        options.add_external_initializers(list(copies), values)
        options.add_session_config_entry(_BORROW_WEIGHTS, "1")
        options.add_session_config_entry(_WEIGHTS_FOLDER, os.path.dirname(disk.path))
        session = _session(graph, options)
        disk.check()
        self._borrowed = values
        return session


def _options(threads: int | None) -> Any:
    options = import_onnxruntime().SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads or _allowed_cores()
    # Workers spin between the nodes of a call, which is fast, and sleep once it returns.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A plan is kept for every input shape, and nearly every text brings a new one.
    options.enable_mem_pattern = False
    return options


def _session(graph: bytes, options: Any) -> Any:
    return import_onnxruntime().InferenceSession(
        graph,
        options,
        providers=["CPUExecutionProvider"],
        # The fused operator is several times slower than the two it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
        enable_fallback=False,  # it would print, and then try the same provider again
    )
