"""How much memory this process has needed, and how much the machine has, in bytes."""

import os
import re
import sys
from pathlib import Path

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    class _Counters(ctypes.Structure):  # PROCESS_MEMORY_COUNTERS
        _fields_ = (
            ("size", wintypes.DWORD),
            ("page_faults", wintypes.DWORD),
            ("peak_working_set", ctypes.c_size_t),
            ("others", ctypes.c_size_t * 7),
        )

    def peak_memory() -> int | None:
        counters, this_process = _Counters(ctypes.sizeof(_Counters)), wintypes.HANDLE(-1)
        ask = ctypes.WinDLL("kernel32").K32GetProcessMemoryInfo
        answered = ask(this_process, ctypes.byref(counters), counters.size)
        return int(counters.peak_working_set) if answered else None

    def total_memory() -> int | None:
        kilobytes = ctypes.c_ulonglong()
        ask = ctypes.WinDLL("kernel32").GetPhysicallyInstalledSystemMemory
        return kilobytes.value * 1024 if ask(ctypes.byref(kilobytes)) else None

else:
    import resource

    def peak_memory() -> int | None:
        if sys.platform == "darwin":
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        # On Linux, `ru_maxrss` starts at the peak of the process that launched this one.
        try:
            found = re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes())
        except OSError:
            return None
        return int(found[1]) * 1024 if found else None

    def total_memory() -> int | None:
        try:
            return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        except (OSError, ValueError):
            return None
