"""List this machine's devices and what to install for more. With a model, check and time them."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgebert.cli import terminal
from edgebert.cli.conversion_cache import model_path
from edgebert_runtime.engines.registry import routes_to
from edgebert_runtime.engines.selection import DEVICES, check_threads
from edgebert_runtime.format.modelfile import ModelFile

_DIED = {"status": "failed", "reason": "Its driver killed the process. Update the driver."}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="the model to check them with")
    parser.add_argument("--threads", type=int, metavar="N", help="for the CPU; default: every core")


def execute(options: argparse.Namespace) -> None:
    threads = check_threads(options.threads)
    model = None if options.model is None else model_path(options.model)
    if model:
        ModelFile.read(model)  # a bad file is one error, not a failure of every device
    entries = list(_survey(model, threads))
    if options.json:
        terminal.show_json({"devices": entries})
        return
    rows = [
        (entry["device"], entry["engine"], entry["target"] or "-", entry["status"], _details(entry))
        for entry in entries
    ]
    terminal.show_table([("Device", "Engine", "Target", "Status", ""), *rows])


def _survey(model: Path | None, threads: int | None) -> Iterator[dict[str, Any]]:
    """Drivers are loaded in another process, which a bad one may kill."""
    # Imported here, so that the other commands do not wait for them.
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    from edgebert_runtime.engines.survey import examine

    routes = [route for device in reversed(DEVICES) for route in routes_to(device)]
    worker = ProcessPoolExecutor(1, get_context("spawn"))
    try:
        for route in routes:
            try:
                found = worker.submit(examine, route, model, threads).result()
            except BrokenProcessPool:
                found, worker = _DIED, ProcessPoolExecutor(1, get_context("spawn"))
            yield {"device": route.device, "engine": route.engine, "target": route.target, **found}
    finally:
        worker.shutdown()


def _details(entry: dict[str, Any]) -> str:
    if "reason" in entry:
        return str(entry["reason"]).removeprefix(f"({entry['target']}) ")
    hardware = f"emulated on the {entry['hardware']}" if entry["emulated"] else entry["hardware"]
    if entry["status"] == "found":
        return str(hardware)
    speed = f"{entry['latency_ms']:.1f} ms for {entry['tokens']} tokens"
    return f"{speed}, {entry['load_ms']:.0f} ms to load ({hardware})"
