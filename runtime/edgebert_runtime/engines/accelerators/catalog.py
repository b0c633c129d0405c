"""The ways to reach each kind of accelerator, the maker's own first."""

from edgebert_runtime.engines.accelerators.backend import Backend
from edgebert_runtime.engines.accelerators.coreml import CoreMlBackend
from edgebert_runtime.engines.accelerators.intel import OpenVinoBackend
from edgebert_runtime.engines.accelerators.qnn import QnnBackend
from edgebert_runtime.engines.accelerators.webgpu import WebGpuBackend

BACKENDS: dict[str, tuple[type[Backend], ...]] = {
    "npu": (OpenVinoBackend, QnnBackend, CoreMlBackend),
    "gpu": (OpenVinoBackend, CoreMlBackend, WebGpuBackend),
}
