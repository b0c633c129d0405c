"""What edgebert adds to an app's start-up, memory and installer. Prints Markdown tables."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench.common import (
    ROOT,
    WORK,
    built,
    checkpoint,
    converted,
    machine,
    print_table,
    run_measured,
)
from bench.peer_models import Peers
from edgebert_runtime.engines.registry import ENGINES

_SMALL_LIBRARIES = ("chardet", "openpyxl", "et-xmlfile")
_ROUNDS = 9
_SLOW_ROUNDS = 3

OURS = "import sys, edgebert; edgebert.load(sys.argv[1], engine=sys.argv[2])('Loved it.')"
HAND_ROLLED = """
import sys, numpy, onnxruntime, tokenizers
session = onnxruntime.InferenceSession(sys.argv[1])
found = tokenizers.Tokenizer.from_file(sys.argv[2]).encode("Loved it.")
rows = {"input_ids": found.ids, "attention_mask": found.attention_mask}
rows["token_type_ids"] = found.type_ids
session.run(None, {i.name: numpy.array([rows[i.name]], i.type[7:-1]) for i in session.get_inputs()})
"""
TRANSFORMERS = """
import sys, transformers
transformers.pipeline("text-classification", sys.argv[1])("Loved it.")
"""
OPTIMUM = """
import sys, transformers
from optimum.onnxruntime import ORTModelForSequenceClassification as Model
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
Model.from_pretrained(sys.argv[2])(**tokenizer("Loved it.", return_tensors="pt"))
"""
IMPORT = "import time; t = time.perf_counter(); import edgebert; print(time.perf_counter() - t)"
AFTER_WORK = """
import resource, sys, time, edgebert
def megabytes():
    return round(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() / 1e6)
model = edgebert.load(sys.argv[1], engine=sys.argv[2])
model("Loved it.")
sizes = [megabytes()]
model.batch(["word " * 500] * 8 + ["word " * (n % 20) for n in range(200)])
model("Loved it.")
sizes.append(megabytes())
start = time.process_time()
time.sleep(2)
idle = round((time.process_time() - start) * 1000)
model.close()
print(*sizes, megabytes(), idle)
"""
NUMPY_LATENCY = """
import os, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from statistics import median
import edgebert
from bench.common import DATA, interleave
from edgebert_converters.data import read_examples
texts = [example.text for example in read_examples(DATA / "sst2/dev.tsv")][:100]
models = {e: edgebert.load(sys.argv[1], engine=e, threads=1) for e in ("numpy", "native")}
times = interleave(models, texts)[1]
print(round(median(times["numpy"]) / median(times["native"]), 1))
"""


def main():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the peers; edgebert sets it itself
    print(machine("onnxruntime", "openvino", "numpy", "tokenizers", "transformers"), end="\n\n")
    seconds = median(float(run_measured("-c", IMPORT)[0]) for _ in range(_ROUNDS))
    print(f"`import edgebert` takes {seconds * 1000:.1f} ms.")
    print(f"The base install, without numpy and ONNX Runtime, takes {install_size():.1f} MB.\n")
    first_answers()
    student = converted("student")
    print_table(
        (
            "MiniLM on",
            "MB loaded",
            "After a large batch",
            "Closed",
            "CPU ms in 2 s of idling",
        ),
        [
            (engine, *run_measured("-c", AFTER_WORK, student, engine)[0].split())
            for engine in ENGINES
        ],
    )
    ratio = run_measured("-c", NUMPY_LATENCY, student)[0]
    print(f"It takes {ratio} times as long on numpy as natively, on one thread.")


def first_answers():
    """Fresh processes, taking turns, with every file already in the system's cache."""
    runs = {}
    for key, name in (("sst2", "DistilBERT"), ("albert", "ALBERT")):
        peers = Peers(key)
        tokenizer = built(
            WORK / key / "tokenizer.json", lambda at, p=peers: p.tokenizer.save(str(at))
        )
        runs[f"{name}, edgebert"] = (OURS, converted(key), "auto")
        runs[f"{name}, hand-rolled"] = (HAND_ROLLED, peers.onnx_dynamic(), tokenizer)
        runs[f"{name}, hand-rolled, optimizer"] = (HAND_ROLLED, peers.onnx_optimized(), tokenizer)
    runs["DistilBERT, edgebert on ONNX Runtime"] = (OURS, converted("sst2"), "onnxruntime")
    runs["6-layer MiniLM, edgebert"] = (OURS, converted("student"), "auto")
    runs["Python, importing numpy and no more"] = ("import numpy",)
    runs["DistilBERT, transformers, float"] = (TRANSFORMERS, checkpoint("sst2"))
    runs["DistilBERT, Optimum"] = (OPTIMUM, checkpoint("sst2"), optimum_model())
    pythons = {OPTIMUM: optimum_python()}

    measured = {name: [] for name in runs}
    for turn in range(_ROUNDS):
        for name, (code, *arguments) in runs.items():
            if turn < _SLOW_ROUNDS or code not in (TRANSFORMERS, OPTIMUM):
                python = pythons.get(code, sys.executable)
                measured[name].append(run_measured("-c", code, *arguments, python=python)[1:])
    print_table(
        ("", "Seconds from process start to first answer", "Peak MB"),
        [
            (name, f"{median(s for s, _ in found):.2f}", f"{median(m for _, m in found):.0f}")
            for name, found in sorted(measured.items())
        ],
    )


def optimum_model():
    def assemble(folder):
        folder.mkdir()
        (folder / "model.onnx").symlink_to(WORK / "sst2" / "dynamic.onnx")
        (folder / "config.json").symlink_to(checkpoint("sst2") / "config.json")

    return built(WORK / "sst2" / "optimum", assemble)


def optimum_python():
    """Optimum needs an older transformers, so it has an environment of its own."""

    def install(folder):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        _pip(folder / "bin/python", "torch==2.13.0", "optimum-onnx[onnxruntime]")

    return built(WORK / "optimum-environment", install) / "bin/python"


def install_size():
    with tempfile.TemporaryDirectory() as folder:
        _pip(sys.executable, "--target", folder, "--no-deps", ROOT, *_SMALL_LIBRARIES)
        return sum(f.stat().st_size for f in Path(folder).rglob("*") if f.is_file()) / 1e6


def _pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)


if __name__ == "__main__":
    main()
