"""The ways to run a model on each device, best first."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgebert_runtime.engines.base import CpuEngine, Engine, Hardware
from edgebert_runtime.engines.known_answers import self_test
from edgebert_runtime.engines.native.engine import NativeEngine
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.engines.onnx.engine import OnnxRuntimeEngine
from edgebert_runtime.engines.openvino_engine import OpenVinoEngine
from edgebert_runtime.errors import DeviceError, MissingExtraError
from edgebert_runtime.format.modelfile import ModelFile

if TYPE_CHECKING:
    from edgebert_runtime.engines.accelerators.backend import Backend

CPU_ENGINES: dict[str, type[CpuEngine]] = {
    "native": NativeEngine,
    "onnxruntime": OnnxRuntimeEngine,
    "openvino": OpenVinoEngine,
    "numpy": NumpyEngine,
}
ENGINES = tuple(CPU_ENGINES)


class Settings(NamedTuple):
    threads: int | None
    cache: Path | None


class Route(NamedTuple):
    device: str
    engine: str
    backend: "type[Backend] | None" = None  # a CPU needs none

    @property
    def target(self) -> str | None:
        """What `--target` a file needs for this route."""
        return self.backend.name if self.backend and self.backend.needs_target else None

    def find(self) -> Hardware:
        return self.backend(self.device).find() if self.backend else CPU_ENGINES[self.engine].find()

    def open(self, file: ModelFile, settings: Settings) -> Engine:
        """An engine that has passed the self-test."""
        if self.backend:
            from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine

            return AcceleratedEngine(self.backend(self.device), file, settings.cache)
        engine = CPU_ENGINES[self.engine](file, settings.threads)
        if not engine.tests_itself:
            self_test(engine.run, file.manifest["known_answers"])
        return engine

    def explain(self, error: Exception, failure: str) -> str:
        if isinstance(error, ImportError):
            extra = self.backend.extra if self.backend else self.engine
            error = DeviceError(str(MissingExtraError.needed_by("It", extra, error)))
        if isinstance(error, DeviceError):
            return f"({self.target}) {error}" if self.target else str(error)
        name = self.target or self.engine
        return f"{name} {failure}: {str(error).strip()}. Try another device or engine."


def routes_to(device: str) -> list[Route]:
    if device == "cpu":
        order = sorted(ENGINES, key=lambda name: CPU_ENGINES[name].is_slow_here())
        return [Route(device, engine) for engine in order]
    from edgebert_runtime.engines.accelerators.catalog import BACKENDS

    return [Route(device, backend.engine, backend) for backend in BACKENDS[device]]
