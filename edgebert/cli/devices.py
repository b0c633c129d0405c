"""List this machine's devices and what to install for more. With a model, check and time them."""

import argparse
from typing import Any

from edgebert.cli import terminal
from edgebert.cli.conversion_cache import model_path
from edgebert_runtime.engines.registry import routes_to
from edgebert_runtime.engines.selection import DEVICES, check_threads
from edgebert_runtime.format.modelfile import ModelFile

EXAMPLES = (
    "edgebert devices",
    "edgebert devices sentiment.ebert",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", metavar="MODEL", help="the model to check them with")
    parser.add_argument("--threads", type=int, metavar="N", help="for the CPU; default: every core")


def execute(options: argparse.Namespace) -> None:
    from edgebert.benchmark.survey import survey  # here, so that other commands do not wait for it

    threads = check_threads(options.threads)
    model = None if options.model is None else model_path(options.model)
    if model:
        ModelFile.read(model)  # a bad file is one error, not a failure of every device
    routes = [route for device in reversed(DEVICES) for route in routes_to(device)]
    entries = [
        {"device": route.device, "engine": route.engine, "target": route.target, **found}
        for route, found in zip(routes, survey(routes, model, threads), strict=True)
    ]
    if options.json:
        terminal.show_json({"devices": entries})
        return
    rows = [
        (entry["device"], entry["engine"], entry["target"] or "-", entry["status"], _details(entry))
        for entry in entries
    ]
    terminal.show_table([("Device", "Engine", "Target", "Status", ""), *rows])


def _details(entry: dict[str, Any]) -> str:
    if "reason" in entry:
        return str(entry["reason"]).removeprefix(f"({entry['target']}) ")
    hardware = f"emulated on the {entry['hardware']}" if entry["emulated"] else entry["hardware"]
    if entry["status"] == "found":
        return str(hardware)
    speed = f"{entry['latency_ms']:.1f} ms for {entry['tokens']} tokens"
    return f"{speed}, {entry['load_ms']:.0f} ms to load ({hardware})"
