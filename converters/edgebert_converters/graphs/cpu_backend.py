"""Run a target's graph on the CPU, through the buckets and the padding that its device gets."""

from pathlib import Path
from typing import Any

from edgebert_runtime.engines.accelerators.catalog import BACKENDS
from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine
from edgebert_runtime.engines.accelerators.provider import ProviderBackend
from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.engines.parallel import allowed_cores
from edgebert_runtime.format.modelfile import ModelFile


class CpuBackend(ProviderBackend):
    """Stands in for a target's own back end."""

    provider = "CPUExecutionProvider"

    def __init__(self, target: str, fixed_shapes: bool) -> None:
        super().__init__("cpu")
        self.name, self.fixed_shapes = target, fixed_shapes

    def find(self) -> Hardware:
        return Hardware("CPU", "")

    def attach(self, options: Any, folder: Path | None) -> None:
        options.add_provider(self.provider, {})
        options.intra_op_num_threads = allowed_cores()
        # Quantizing is then done as the graph spells it out, not by the CPU's integer operators.
        options.add_session_config_entry("session.disable_quant_qdq", "1")


def open_on_cpu(file: ModelFile, target: str) -> AcceleratedEngine:
    backend = next(kind for kinds in BACKENDS.values() for kind in kinds if kind.name == target)
    return AcceleratedEngine(CpuBackend(target, backend.fixed_shapes), file, None)
