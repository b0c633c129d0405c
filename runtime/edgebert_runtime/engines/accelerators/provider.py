"""What ONNX Runtime's providers for GPUs and NPUs have in common."""

import functools
import importlib
import platform
import threading
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from edgebert_runtime.encoder.numpy_ops import NumpyOperations
from edgebert_runtime.engines.accelerators.backend import (
    Backend,
    Program,
    target_graph,
)
from edgebert_runtime.engines.base import BATCH, EMBEDDINGS, MASK_BIAS, MASKED, TOKENS, Hardware
from edgebert_runtime.engines.importing import deferring_interrupts
from edgebert_runtime.engines.onnx.engine import add_weights, import_onnxruntime, session_options
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Ids

NO_CPU_FALLBACK = "session.disable_cpu_ep_fallback"
_MATMULS = ("MatMul", "Gemm")
_registering = threading.Lock()


class ProviderBackend(Backend):
    engine = "onnxruntime"
    needs_target = True
    provider: ClassVar[str]
    disabled_optimizers: tuple[str, ...] = ()

    @abstractmethod
    def attach(self, options: Any, folder: Path | None) -> None:
        """Add the provider to a session's options."""

    def compile(self, file: ModelFile, length: int, folder: Path | None) -> Program:
        options = self.session_options(length, folder)
        add_weights(options, file.weights)
        return self.program(file, file.members[target_graph(self.name)], options)

    def session_options(self, length: int, folder: Path | None) -> Any:
        ort = import_onnxruntime()
        options = session_options(threads=1)  # no pool, so no thread spins while the device works
        # Higher levels fuse attention into an operator that has answered wrongly on WebGPU.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if self.fixed_shapes:
            options.add_free_dimension_override_by_name(BATCH, 1)
            options.add_free_dimension_override_by_name(TOKENS, length)
        self.attach(options, folder)
        return options

    def program(self, file: ModelFile, graph: bytes, options: Any) -> Program:
        session = import_onnxruntime().InferenceSession(
            graph,
            options,
            disabled_optimizers=self.disabled_optimizers,
            # By default a provider that fails is replaced with the CPU, with only a printed notice.
            enable_fallback=False,
        )
        for part in session.get_provider_graph_assignment_info():
            kinds = {node.op_type for node in part.get_nodes()}
            if part.ep_name != self.provider and not kinds.isdisjoint(_MATMULS):
                raise DeviceError(f"{self.provider} left matrix products to {part.ep_name}.")
        network = file.network()
        dtypes = {
            entry.name: np.float16 if entry.type == "tensor(float16)" else np.float32
            for entry in session.get_inputs()
        }

        def run(ids: Ids, type_ids: Ids, mask: Ids) -> Array:
            inputs = {
                EMBEDDINGS: NumpyOperations(network, ids, type_ids).embed(),
                MASK_BIAS: (1 - mask[:, None, None]) * MASKED,
            }
            feed = {name: inputs[name].astype(dtype, copy=False) for name, dtype in dtypes.items()}
            output: Array = session.run(None, feed)[0].astype(np.float32, copy=False)
            return output

        return run


def load_plugin(module: str) -> tuple[Any, list[Any]]:
    """A provider's package, and the devices that it offers."""
    ort = import_onnxruntime()
    with deferring_interrupts():
        plugin = importlib.import_module(module)

    def offered() -> list[Any]:
        return [entry for entry in ort.get_ep_devices() if entry.ep_name == plugin.get_ep_name()]

    with _registering:
        if not offered():  # the app may have registered it already
            _register(plugin.get_ep_name(), plugin.get_library_path())
    return plugin, offered()


@functools.cache
def _register(name: str, library: str) -> None:
    import_onnxruntime().register_execution_provider_library(name, library)


def is_emulated(entry: Any) -> bool:
    return bool(entry.device.type.name == "CPU")


def describe_device(entry: Any, plugin_version: str) -> Hardware:
    device = entry.device
    name = device.metadata.get("Description") or f"{device.vendor} {device.type.name}"
    # ONNX Runtime does not tell a driver's version, so the system's stands in for it.
    versions = f"{import_onnxruntime().__version__} {plugin_version} {platform.version()}"
    return Hardware(name, f"{versions} {device.device_id}", is_emulated(entry))
