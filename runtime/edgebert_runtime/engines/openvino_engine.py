"""Run a model file on OpenVINO."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edgebert_runtime.engines.base import (
    ATTENTION_MASK,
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
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import OPENVINO_GRAPH, ModelFile
from edgebert_runtime.format.spec import Array, Ids

CPU_SETTINGS = {
    "PERFORMANCE_HINT": "LATENCY",
    # The default is bf16 or fp16 where the CPU has them, which changes answers.
    "INFERENCE_PRECISION_HINT": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": "32",
    # Pinning would tie the app's own calling thread to one core.
    "ENABLE_CPU_PINNING": False,
}
_FIRST_WITH_OPT_OUT = (2026, 5)  # of openvino-telemetry
_cores: dict[int, Any] = {}  # by process, since a Core's threads do not survive a fork


def import_openvino() -> Any:
    """Import OpenVINO with its telemetry off, which would send an event and write to the home."""
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
    with deferring_interrupts():
        if "openvino" not in sys.modules and not _telemetry_can_be_off():
            raise ImportError("this openvino-telemetry is too old to be turned off")
        import openvino

    return openvino


def _telemetry_can_be_off() -> bool:
    from importlib.metadata import distributions  # slow to import

    found = (package.version.split(".") for package in distributions(name="openvino-telemetry"))
    return all((int(year), int(release)) >= _FIRST_WITH_OPT_OUT for year, release, *_ in found)


def shared_core() -> Any:
    """This process's one Core, which is never closed.

    On Linux each Core's CPU plugin swaps the stack that signals are handled on. If two are closed
    in the order that they were opened, the next signal crashes the process.
    """
    if (process := os.getpid()) not in _cores:
        _cores.setdefault(process, import_openvino().Core())
    return _cores[process]


def read_model(core: Any, file: ModelFile) -> Any:
    """A model that owns a copy of the weights, so they last as long as anything made from it."""
    if OPENVINO_GRAPH not in file.members:
        raise DeviceError(
            "This file has no graph for OpenVINO, which was not installed where it was converted. "
            "Add one here with `edgebert convert MODEL -o FILE`."
        )
    weights = import_openvino().Tensor(file.widened().weights, shared_memory=False)
    return core.read_model(file.members[OPENVINO_GRAPH], weights)


def new_request(compiled: Any) -> Callable[[Ids, Ids, Ids], Array]:
    """Runs a compiled model, for one thread at a time."""
    request = compiled.create_infer_request()
    names = [port.get_any_name() for port in compiled.inputs]

    def run(ids: Ids, type_ids: Ids, mask: Ids) -> Array:
        feed = {INPUT_IDS: ids, TYPE_IDS: type_ids, ATTENTION_MASK: mask}
        output: Array = request.infer([feed[name] for name in names])[0]
        return output

    return run


class OpenVinoEngine(CpuEngine):
    name = "openvino"

    def __init__(self, file: ModelFile, threads: int | None) -> None:
        core = shared_core()
        settings = {**CPU_SETTINGS, "INFERENCE_NUM_THREADS": threads or allowed_cores()}
        self._compiled = core.compile_model(read_model(core, file), "CPU", settings)
        self._idle_requests: list[Any] = []

    @staticmethod
    def find() -> Hardware:
        return Hardware(cpu_name(), import_openvino().__version__)

    def run(self, rows: Sequence[Row]) -> list[Array]:
        return run_batches(self._run_batch, batches(rows))

    def _run_batch(self, ids: Ids, type_ids: Ids) -> Array:
        try:
            request = self._idle_requests.pop()
        except IndexError:
            request = new_request(self._compiled)
        output: Array = request(ids, type_ids, np.ones_like(ids))
        self._idle_requests.append(request)
        return output
