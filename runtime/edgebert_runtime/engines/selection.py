"""Choose the engine that runs a model, and make it prove itself first."""

from collections.abc import Sequence

from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.known_answers import reproduces
from edgebert_runtime.engines.numpy_engine import NumpyEngine
from edgebert_runtime.engines.onnxruntime_engine import OnnxRuntimeEngine
from edgebert_runtime.engines.openvino_engine import OpenVinoEngine
from edgebert_runtime.errors import DeviceError, InputError
from edgebert_runtime.modelfile import ModelFile

ENGINES = ("onnxruntime", "openvino", "numpy")
DEVICES = ("cpu", "gpu", "npu")
_INSTALL = {
    "onnxruntime": "Run: pip install onnxruntime",
    "openvino": 'In the edgebert folder, run: pip install ".[openvino]"',
}


def open_engine(
    file: ModelFile, device: str | Sequence[str], engine: str, threads: int | None
) -> Engine:
    if engine not in ("auto", *ENGINES):
        raise InputError(f"engine must be auto or one of {', '.join(ENGINES)}, not {engine!r}.")
    if threads is not None and (type(threads) is not int or threads < 1):
        raise InputError("threads must be a whole number from 1 up, or None for all cores.")
    if "cpu" not in _devices(device):
        raise DeviceError('edgebert runs only on the CPU. Use device="cpu" or device="auto".')

    missing = []
    for name in ENGINES if engine == "auto" else (engine,):
        try:
            return _proven(file, name, threads)
        except ImportError as error:
            missing.append(f"The {name} engine cannot be imported ({error}). {_INSTALL[name]}")
    raise DeviceError("\n".join(missing))


def _devices(device: str | Sequence[str]) -> Sequence[str]:
    if device == "auto":
        return DEVICES
    devices = list(device) if isinstance(device, list | tuple) else [str(device)]
    if not devices or any(name not in DEVICES for name in devices):
        raise InputError(f"device must be auto, one of {', '.join(DEVICES)}, or a list of those.")
    return devices


def _proven(file: ModelFile, name: str, threads: int | None) -> Engine:
    engine: Engine
    try:
        if name == "numpy":
            engine = NumpyEngine(file)
        else:
            engine = (OpenVinoEngine if name == "openvino" else OnnxRuntimeEngine)(file, threads)
        proven = reproduces(engine.run, file.manifest["known_answers"])
    except ImportError:
        raise
    except Exception as error:  # each engine has exceptions of its own
        raise DeviceError(f"{name} cannot load this model: {error}. Try another engine.") from error
    if not proven:
        raise DeviceError(
            f"{name} does not reproduce this model's known answers on this machine, so its "
            "results would be wrong. Try another engine, or another version of it."
        )
    return engine
