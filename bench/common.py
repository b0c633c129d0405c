"""What the benchmarks share: the models, where things are kept, and fair timing."""

import contextlib
import json
import os
import platform
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
WORK = ROOT / "build" / "bench"

MODELS = {
    "sst2": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "ner": "dslim/bert-base-NER",
    "albert": "albert/albert-base-v2",
    # It has the shape of a 6-layer student, without the wait for training one.
    "student": "cross-encoder/ms-marco-MiniLM-L6-v2",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    # `checkpoint` fine-tunes it on SST-2, since apps use ALBERT with a head.
    "albert-sst2": "albert/albert-base-v2",
    "granite": "ibm-granite/granite-embedding-small-english-r2",
}


def tell(message):
    print(message, file=sys.stderr, flush=True)


def built(path, build):
    """`path`, which `build(draft)` makes unless an earlier run did."""
    if not path.exists():
        tell(f"Building {path.relative_to(ROOT)}")
        scratch = path.with_name(f"{path.name}.unfinished")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        with contextlib.redirect_stdout(sys.stderr):  # the tables alone go to standard output
            build(scratch / path.name)
        (scratch / path.name).rename(path)
        shutil.rmtree(scratch)
    return path


def remembered(path, measure):
    """A step's JSON result, so that an interrupted benchmark goes on where it stopped."""
    return json.loads(built(path, lambda at: at.write_text(json.dumps(measure()))).read_text())


def converted(key):
    import edgebert

    if key == "albert-sst2":
        checkpoint(key)  # its training writes the file too
    return built(WORK / key / "int8.ebert", lambda path: edgebert.convert(checkpoint(key), path))


def _fine_tune(key, folder):
    import edgebert

    data, output = DATA / "sst2" / "train.tsv", WORK / key / "int8.ebert"
    edgebert.train(
        MODELS[key], output, data=data, minutes=10, save_checkpoint=folder, progress=tell
    )


def checkpoint(key):
    from huggingface_hub import snapshot_download

    if key == "albert-sst2":
        return built(WORK / key / "checkpoint", partial(_fine_tune, key))
    wanted = ["*.json", "vocab.txt", "spiece.model", "model.safetensors"]
    others = ["onnx/*", "openvino/*", "coreml/*"]
    return Path(snapshot_download(MODELS[key], allow_patterns=wanted, ignore_patterns=others))


def spread(items, limit):
    """At most `limit` items, at even steps."""
    items = list(items)
    count = min(limit or len(items), len(items))
    return [items[step * len(items) // count] for step in range(count)]


def texts_in(name, limit=None):
    """Some of a data file's texts. Without the evaluation data, the built-in texts stand in."""
    from edgebert_converters.built_in import sample_texts
    from edgebert_converters.data import read_examples

    if not DATA.exists():
        return spread(sample_texts(), limit)
    return spread((example.text for example in read_examples(DATA / name)), limit)


def run_measured(*arguments, python=sys.executable):
    """Run a program, by default Python: its output, wall seconds and peak megabytes. Linux only."""
    # A child's own count starts from its parent's size, so a small go-between starts it.
    go_between = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True); seconds = time.perf_counter() - start;"
        "print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", go_between, *map(str, (python, *arguments))]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    output, _, last = printed.rstrip().rpartition("\n")
    seconds, kibibytes = map(float, last.split())
    return output, seconds, kibibytes * 1024 / 1e6


def interleave(runners, inputs, warm_up=3, rest=0):
    """Each runner's results and milliseconds. All take each input in turn, in shuffled order.

    A `rest` of some seconds before each call lets the last runner's threads stop spinning.
    """
    for runner in runners.values():
        for item in inputs[:warm_up]:
            runner(item)
    results = {name: [] for name in runners}
    times = {name: [] for name in runners}
    order, shuffler = list(runners), random.Random(0)
    for item in inputs:
        shuffler.shuffle(order)
        for name in order:
            if rest:
                time.sleep(rest)
            start = time.perf_counter()
            result = runners[name](item)
            times[name].append((time.perf_counter() - start) * 1000)
            results[name].append(result)
    return results, times


def machine(*packages):
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    wanted = ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8")
    flags = [flag for flag in wanted if flag in facts.get("flags", "").split()]
    cpu = facts.get("model name", platform.machine())
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"{cpu} ({', '.join(flags)}), {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {versions}"
    )


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()
