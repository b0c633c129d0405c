"""Any GPU with Direct3D 12, Vulkan or Metal, through ONNX Runtime's WebGPU plugin."""

from pathlib import Path
from typing import Any

from edgebert_runtime.engines.accelerators.backend import Program
from edgebert_runtime.engines.accelerators.provider import (
    NO_CPU_FALLBACK,
    ProviderBackend,
    describe_device,
    load_plugin,
)
from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile


class WebGpuBackend(ProviderBackend):
    name = extra = "webgpu"
    provider = "WebGpuExecutionProvider"
    fixed_shapes = False

    def find(self) -> Hardware:
        _, entries = load_plugin("onnxruntime_ep_webgpu")
        if not entries:
            raise DeviceError(
                "WebGPU finds no GPU. If there is one, update its driver, and on Linux install "
                "the Vulkan loader."
            )
        self._entry = entries[0]  # the provider picks the adapter itself, whichever is given
        return describe_device(self._entry, self._entry.ep_metadata.get("version", ""))

    def attach(self, options: Any, folder: Path | None) -> None:
        # The default would wake a laptop's discrete GPU.
        options.add_provider_for_devices([self._entry], {"powerPreference": "low-power"})

    def program(self, file: ModelFile, graph: bytes, options: Any) -> Program:
        # Relative and rotary positions need arithmetic on the text's length, which is always left
        # to the CPU. The matmuls are still checked to be on the GPU.
        if file.spec.relative is None and not any(layer.rope_theta for layer in file.spec.layers):
            options.add_session_config_entry(NO_CPU_FALLBACK, "1")
        return super().program(file, graph, options)
