"""Choose where torch trains, and leave its global settings as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from edgebert_runtime.engines.selection import check_threads
from edgebert_runtime.errors import DeviceError, option

_MPS_IS_FULL = "MPS backend out of memory"


class Hardware(NamedTuple):
    device: torch.device
    bf16: bool

    def __str__(self) -> str:
        return f"{self.device.type} in {'bf16' if self.bf16 else 'float32'}"


def choose_hardware(wanted: str) -> Hardware:
    if wanted != "cpu" and torch.cuda.is_available():
        return Hardware(torch.device("cuda"), torch.cuda.is_bf16_supported(False))
    if wanted != "cpu" and torch.backends.mps.is_available():
        return Hardware(torch.device("mps"), bf16=False)
    if wanted == "gpu":
        raise DeviceError(
            f"torch finds no GPU. Install a build for yours, or use {option('device', 'cpu')}."
        )
    # Without these instructions bf16 is emulated, and far slower than float32.
    features = torch.cpu.get_capabilities()
    return Hardware(torch.device("cpu"), any(map(features.get, ("amx_bf16", "avx512_bf16"))))


@contextmanager
def using(hardware: Hardware, threads: int | None) -> Iterator[None]:
    before, device = torch.get_num_threads(), hardware.device
    torch.set_num_threads(check_threads(threads) or before)
    forked = {} if device.type == "cpu" else {"device_type": device.type}
    try:
        with torch.random.fork_rng([0] if forked else [], **forked), torch.enable_grad():
            yield
    except RuntimeError as error:
        # Apple's GPU raises a plain RuntimeError.
        if not isinstance(error, torch.OutOfMemoryError) and _MPS_IS_FULL not in str(error):
            raise
        raise DeviceError(
            f"The GPU ran out of memory. Lower {option('batch_size')} or {option('max_length')}, "
            f"or use {option('device', 'cpu')}."
        ) from error
    finally:
        torch.set_num_threads(before)
