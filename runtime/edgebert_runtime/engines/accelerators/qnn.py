"""Qualcomm's NPU, through ONNX Runtime's QNN plugin."""

import os
from pathlib import Path
from typing import Any

from edgebert_runtime.engines.accelerators.backend import Program
from edgebert_runtime.engines.accelerators.provider import (
    NO_CPU_FALLBACK,
    ProviderBackend,
    describe_device,
    is_emulated,
    load_plugin,
)
from edgebert_runtime.engines.base import Hardware
from edgebert_runtime.errors import DeviceError
from edgebert_runtime.format.modelfile import ModelFile

_EMULATE = "EDGEBERT_EMULATE_QNN"
_SNAPDRAGON_X_ELITE = "60"
_CONTEXT = "context.onnx"


class QnnBackend(ProviderBackend):
    name = extra = "qnn"
    provider = "QNNExecutionProvider"

    def find(self) -> Hardware:
        plugin, entries = load_plugin("onnxruntime_qnn")
        usable = [entry for entry in entries if entry.device.type.name == "NPU"]
        # Without the NPU the plugin emulates one, far more slowly than the CPU engine runs.
        if not usable and os.environ.get(_EMULATE) == "1":
            usable = [entry for entry in entries if is_emulated(entry)]
        if not usable:
            raise DeviceError(
                "QNN finds no Qualcomm NPU. If there is one, use an ARM64 build of Python and "
                "update the NPU's driver."
            )
        self._entry, self._library = usable[0], plugin.get_qnn_htp_path()
        return describe_device(self._entry, plugin.__version__)

    def attach(self, options: Any, folder: Path | None) -> None:
        settings = {"backend_path": self._library, "offload_graph_io_quantization": "0"}
        if is_emulated(self._entry):
            settings["soc_model"] = _SNAPDRAGON_X_ELITE
        options.add_provider_for_devices([self._entry], settings)
        options.add_session_config_entry(NO_CPU_FALLBACK, "1")
        if folder:
            options.add_session_config_entry("ep.context_enable", "1")
            options.add_session_config_entry("ep.context_embed_mode", "1")
            options.add_session_config_entry("ep.context_file_path", str(folder / _CONTEXT))

    def restore(self, file: ModelFile, length: int, folder: Path) -> Program:
        context = (folder / _CONTEXT).read_bytes()
        return self.program(file, context, self.session_options(length, None))
