"""Run a model file on ONNX Runtime."""

import os
from collections.abc import Sequence
from typing import Any

from edgebert_runtime.engines.base import (
    INPUT_IDS,
    TYPE_IDS,
    CpuEngine,
    Hardware,
    Row,
    cpu_name,
)
from edgebert_runtime.engines.batching import batches, run_batches
from edgebert_runtime.engines.importing import deferring_interrupts
from edgebert_runtime.engines.parallel import allowed_cores
from edgebert_runtime.format.modelfile import ONNX_GRAPH, WEIGHTS, ModelFile
from edgebert_runtime.format.spec import Array, Ids

_FATAL_ONLY = 4  # failures reach the caller as exceptions, so the log would only repeat them


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
    with deferring_interrupts():
        import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows does not read the variable
    return onnxruntime


def session_options(threads: int) -> Any:
    options = import_onnxruntime().SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    # Workers would otherwise go on spinning after a call, on the app's battery.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A plan would be kept for every input shape, and nearly every text brings a new one.
    options.enable_mem_pattern = False
    return options


def add_weights(options: Any, weights: Array) -> None:
    options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])


class OnnxRuntimeEngine(CpuEngine):
    name = "onnxruntime"

    def __init__(self, file: ModelFile, threads: int | None) -> None:
        options = session_options(threads or allowed_cores())
        add_weights(options, weights := file.widened().weights)
        self._session = import_onnxruntime().InferenceSession(
            file.members[ONNX_GRAPH],
            options,
            providers=["CPUExecutionProvider"],
            # The fused operator is several times slower than the two it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
            enable_fallback=False,  # it would print, and then try the same provider again
        )
        del weights  # the options only point at them, and the session now has its own copy
        self._reads_segments = any(entry.name == TYPE_IDS for entry in self._session.get_inputs())
        self.survives_fork = threads == 1  # it then keeps no threads of its own

    @staticmethod
    def find() -> Hardware:
        return Hardware(cpu_name(), import_onnxruntime().__version__)

    def run(self, rows: Sequence[Row]) -> list[Array]:
        return run_batches(self._run_batch, batches(rows))

    def _run_batch(self, ids: Ids, type_ids: Ids) -> Array:
        feed = {INPUT_IDS: ids, TYPE_IDS: type_ids} if self._reads_segments else {INPUT_IDS: ids}
        output: Array = self._session.run(None, feed)[0]
        return output
