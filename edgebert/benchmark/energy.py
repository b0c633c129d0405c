"""The energy that the processor packages use, from Linux's powercap (RAPL) counters."""

import re
from collections.abc import Sequence
from pathlib import Path

POWERCAP = Path("/sys/class/powercap")
# AMD's have this name too. Sub-zones and `intel-rapl-mmio` would count the same energy twice.
_TOP_ZONE = re.compile(r"intel-rapl:\d+")


class EnergyMeter:
    """`unavailable` says why it cannot measure, if it cannot."""

    def __init__(self, root: Path = POWERCAP) -> None:
        self._ranges: dict[Path, int] = {}
        self.unavailable: str | None = None
        try:
            self._ranges = {zone: _read(zone / "max_energy_range_uj") for zone in _packages(root)}
            if not self._counters():
                self.unavailable = "This system exposes no energy counter (Linux powercap)."
        except PermissionError:
            self.unavailable = f"Reading {root}/intel-rapl:*/energy_uj needs root's permission."
        except (OSError, ValueError):
            self.unavailable = f"The energy counters in {root} cannot be read."

    def read(self) -> list[int]:
        try:
            return self._counters()
        except (OSError, ValueError):
            return []

    def joules_since(self, earlier: Sequence[int]) -> float | None:
        now = self.read()
        if not now or not earlier:
            return None
        # A counter starts again at the end of its range, which takes minutes to cross.
        counters = zip(earlier, now, self._ranges.values(), strict=True)
        used = (end - start + (span if end < start else 0) for start, end, span in counters)
        return sum(used) / 1e6

    def _counters(self) -> list[int]:
        return [_read(zone / "energy_uj") for zone in self._ranges]


def _packages(root: Path) -> list[Path]:
    zones = (zone for zone in sorted(root.glob("*")) if _TOP_ZONE.fullmatch(zone.name))
    return [zone for zone in zones if (zone / "name").read_text().startswith("package")]


def _read(path: Path) -> int:
    return int(path.read_text())
