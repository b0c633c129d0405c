"""The ways to run a model on each device, best first."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.known_answers import prove
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.engines.onnxruntime_engine import OnnxRuntimeEngine
from edgebert_runtime.engines.openvino_engine import OpenVinoEngine
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.modelfile import ModelFile

if TYPE_CHECKING:
    from edgebert_runtime.engines.accelerators.backend import Backend

ENGINES = ("onnxruntime", "openvino", "numpy")
INSTALL = {
    "onnxruntime": "Run: pip install onnxruntime",
    "openvino": 'In the edgebert folder, run: pip install ".[openvino]"',
}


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

    def open(self, file: ModelFile, settings: Settings) -> Engine:
        """An engine that has reproduced the file's known answers."""
        if self.backend or self.engine != "onnxruntime":
            file = file.in_memory()  # the others go on reading the weights that they are given
        if self.backend:
            from edgebert_runtime.engines.accelerators.engine import AcceleratedEngine

            return AcceleratedEngine(self.backend(self.device), file, settings.cache)
        engine: Engine
        if self.engine == "numpy":
            engine = NumpyEngine(file)
        elif self.engine == "openvino":
            engine = OpenVinoEngine(file, settings.threads)
        else:
            engine = OnnxRuntimeEngine(file, settings.threads)
        prove(engine.run, file.manifest["known_answers"])
        return engine

    def explain(self, error: Exception, failure: str) -> str:
        if isinstance(error, ImportError) and self.engine in INSTALL:
            return f"The {self.engine} engine cannot be imported ({error}). {INSTALL[self.engine]}"
        if isinstance(error, DeviceError):
            return f"({self.target}) {error}" if self.target else str(error)
        name = self.target or self.engine
        return f"{name} {failure}: {str(error).strip()}. Try another device or engine."


def routes_to(device: str) -> list[Route]:
    if device == "cpu":
        return [Route(device, engine) for engine in ENGINES]
    from edgebert_runtime.engines.accelerators.catalog import BACKENDS

    return [Route(device, backend.engine, backend) for backend in BACKENDS[device]]
