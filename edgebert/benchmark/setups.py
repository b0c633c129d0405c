"""Find the devices and engines that this machine has, and the thread counts worth timing."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from edgebert.benchmark.results import Failure, Machine, Setup
from edgebert_converters.verify.isolation import in_fresh_process
from edgebert_runtime.engines.registry import Route, routes_to
from edgebert_runtime.errors import DeviceError, InputError

_MIDDLE_THREADS = 4


class Wanted(NamedTuple):
    devices: Sequence[str]
    engines: Sequence[str]
    threads: Sequence[int] | None = None


class Present(NamedTuple):
    setup: Setup
    hardware: str
    emulated: bool


def find_setups(wanted: Wanted, machine: Machine) -> tuple[list[Present], list[Failure]]:
    """What can be timed, and what is absent and why."""
    routes = [r for name in wanted.devices for r in routes_to(name) if r.engine in wanted.engines]
    if not routes:
        raise InputError("That engine runs only on the CPU. Leave out --device or --engine.")
    present: dict[Setup, Present] = {}
    absent = []
    for route, found in zip(routes, _examine_safely(routes), strict=True):
        if "reason" in found:
            absent.append(Failure(route.device, route.engine, None, found["reason"]))
            continue
        hardware = machine.processor if route.device == "cpu" else found["hardware"]
        for threads in _thread_counts(route, wanted.threads, machine.usable_cores):
            setup = Setup(route.device, route.engine, threads)
            present.setdefault(setup, Present(setup, hardware, found["emulated"]))
    if not present:
        reasons = "".join(f"\n  {entry.device}, {entry.engine}: {entry.reason}" for entry in absent)
        raise DeviceError(f"Nothing that was asked for is on this machine.{reasons}")
    # An engine may have several ways to a device, and one is enough.
    reached = {(setup.device, setup.engine) for setup in present}
    return list(present.values()), [e for e in absent if (e.device, e.engine) not in reached]


def _thread_counts(route: Route, asked: Sequence[int] | None, cores: int) -> Sequence[int | None]:
    if route.device != "cpu":
        return [None]
    if asked or cores == 1:
        return asked or [1]
    if route.engine == "numpy":  # the slow fallback would take time from the others
        return [1]
    return [1, _MIDDLE_THREADS, None] if cores >= 2 * _MIDDLE_THREADS else [1, None]


def _examine_safely(routes: Sequence[Route]) -> list[dict[str, Any]]:
    """One process looks at all. If a driver kills it, each route gets a process of its own."""
    try:
        return in_fresh_process(partial(_examine, routes))
    except DeviceError as error:
        if len(routes) == 1:
            return [{"reason": str(error)}]
        return [found for route in routes for found in _examine_safely([route])]


def _examine(routes: Sequence[Route]) -> list[dict[str, Any]]:
    from edgebert_runtime.engines.survey import examine

    return [examine(route, None, None) for route in routes]
