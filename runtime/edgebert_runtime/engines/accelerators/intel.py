"""Intel's GPUs and NPUs, through OpenVINO. They run the graph that every file has."""

from functools import partial
from pathlib import Path
from typing import Any

from edgebert_runtime.engines.accelerators.backend import Backend, Program
from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.engines.openvino_engine import (
    CPU_SETTINGS,
    import_openvino,
    new_request,
    read_model,
    shared_core,
)
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile

SETTINGS: dict[str, dict[str, Any]] = {
    "cpu": CPU_SETTINGS,
    "gpu": {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f16",
        # Some GPUs would otherwise quantize activations to int8 as well.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0",
    },
    # The driver's own cache would hold a second copy, which we could neither check nor turn off.
    "npu": {"PERFORMANCE_HINT": "LATENCY", "NPU_BYPASS_UMD_CACHING": True},
}
_BLOB = "model.blob"
_INTEL = "vendor=0x8086"


class OpenVinoBackend(Backend):
    name = engine = extra = "openvino"
    _model: Any = None  # read once, so that all lengths share its weights

    def find(self) -> Hardware:
        ov = import_openvino()
        self._core, plugin = shared_core(), self.device.upper()
        if not (present := _intel_devices(self._core, plugin)):
            raise DeviceError(
                f"OpenVINO finds no Intel {plugin}. If there is one, install Intel's driver for it."
            )
        self._id = present[0]
        ask = partial(self._core.get_property, self._id)
        known = ask("SUPPORTED_PROPERTIES")
        facts = [f"{plugin}_DRIVER_VERSION", f"{plugin}_COMPILER_VERSION", "DEVICE_ARCHITECTURE"]
        versions = [str(ask(fact)) for fact in facts if fact in known]
        return Hardware(ask("FULL_DEVICE_NAME").strip(), " ".join([ov.get_version(), *versions]))

    def compile(self, file: ModelFile, length: int, folder: Path | None) -> Program:
        if self._model is None:
            self._model = read_model(self._core, file)
        model = fixed_model(self._model, length)
        compiled = self._core.compile_model(model, self._id, SETTINGS[self.device])
        if folder:
            exported = compiled.export_model()
            (folder / _BLOB).write_bytes(exported.getbuffer())
        return new_request(compiled)

    def restore(self, file: ModelFile, length: int, folder: Path) -> Program:
        blob = (folder / _BLOB).read_bytes()
        return new_request(self._core.import_model(blob, self._id, SETTINGS[self.device]))


def _intel_devices(core: Any, plugin: str) -> list[str]:
    """OpenVINO also lists other makers' GPUs, which its kernels were not written for."""
    try:
        numbers = core.get_property(plugin, "AVAILABLE_DEVICES")
    except RuntimeError:  # the plugin does not load without the driver's libraries
        return []
    if plugin != "GPU":
        return [plugin] if numbers else []
    gpus = [f"GPU.{number}" for number in numbers]
    return [gpu for gpu in gpus if _INTEL in core.get_property(gpu, "DEVICE_ARCHITECTURE")]


def fixed_model(model: Any, length: int) -> Any:
    """The NPU's compiler refuses free shapes, and a GPU would compile again for each new one."""
    model = model.clone()
    model.reshape({port.get_any_name(): [1, length] for port in model.inputs})
    return model
