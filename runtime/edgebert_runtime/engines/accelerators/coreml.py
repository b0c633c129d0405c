"""Apple's Neural Engine and GPU, through the Core ML provider in ONNX Runtime for macOS."""

import platform
from pathlib import Path
from typing import Any

from edgebert_runtime.engines.accelerators.provider import ProviderBackend
from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.errors import DeviceError

_COMPUTE_UNITS = {"npu": "CPUAndNeuralEngine", "gpu": "CPUAndGPU"}


class CoreMlBackend(ProviderBackend):
    name, extra = "coreml", "onnxruntime"
    provider = "CoreMLExecutionProvider"
    # It makes Gemm nodes, whose weights the provider writes out as text, at several times the size.
    disabled_optimizers = ("MatMulAddFusion",)

    def find(self) -> Hardware:
        if platform.system() != "Darwin":
            raise DeviceError("Core ML is only on macOS.")
        ort = import_onnxruntime()
        if self.provider not in ort.get_available_providers():
            raise DeviceError("This build of ONNX Runtime lacks Core ML. Install its makers' own.")
        if self.device == "npu" and platform.machine() != "arm64":
            raise DeviceError("The Neural Engine needs Apple silicon and an ARM64 build of Python.")
        name = "Apple Neural Engine" if self.device == "npu" else "Apple GPU"
        return Hardware(name, f"{ort.__version__} {platform.version()}")

    def attach(self, options: Any, folder: Path | None) -> None:
        settings = {
            "ModelFormat": "MLProgram",  # the default format has no LayerNorm or GELU
            "MLComputeUnits": _COMPUTE_UNITS[self.device],
            "RequireStaticInputShapes": "1",
        }
        if folder:
            settings["ModelCacheDirectory"] = str(folder)
        options.add_provider(self.provider, settings)
