"""Time edgebert beside quantizing peers, on the same weights and texts. Prints Markdown tables."""

import argparse
import os
import shutil
from functools import partial
from statistics import median

import numpy as np

import edgebert
from bench import common
from bench.common import DATA, ROOT, WORK
from bench.peer_models import CTRANSLATE, LLAMA, N_BITS, NNCF, ONNX_DYNAMIC, ONNX_OPTIMIZED, Peers
from bench.peer_runners import Runner
from edgebert_runtime.encoder.pooling import pool
from edgebert_runtime.engines.base import Row
from edgebert_runtime.engines.native.library import wanted_sets
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.format.modelfile import ModelFile

KERNELS = next(iter(wanted_sets()))
RESULTS = WORK / f"speed-{KERNELS}"
TITLES = {
    "sst2": "DistilBERT",
    "ner": "BERT-base NER",
    "albert-sst2": "ALBERT classifier",
    "albert": "Bare ALBERT",
    "student": "MiniLM reranker",
    "minilm": "MiniLM embedder",
    "granite": "Granite embedder",
}
SENTENCE, ALL_CORES, WHOLE_FILE = "one sentence", "one sentence, all cores", "whole file"
CASES = (SENTENCE, ALL_CORES, "128 tokens", "512 tokens", WHOLE_FILE)
OURS, OURS_ON_ONNX = "edgebert", "edgebert on ONNX Runtime"
FLOAT, HUB, LIBRARY = "ONNX Runtime, float", "The Hub's int8 export", "sentence-transformers"
PEERS = (ONNX_DYNAMIC, ONNX_OPTIMIZED, N_BITS, NNCF, CTRANSLATE, *LLAMA, HUB)
_ENGINES = {OURS: "auto", OURS_ON_ONNX: "onnxruntime"}
_CALIBRATION_TEXTS = 300  # NNCF's own default
_LARGE = ("ner", "albert", "albert-sst2")  # these get fewer texts
_SMALL = ("student", "minilm")  # their passes over a file are short and noisy, so they get more


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TITLES, action="append", help="default: every model")
    parser.add_argument("--case", choices=CASES, action="append", help="default: every case")
    parser.add_argument("--resume", action="store_true", help="keep the races that are done")
    parser.add_argument("--plot", action="store_true", help="also draw docs/images/speed.svg")
    options = parser.parse_args()
    if not options.resume:
        shutil.rmtree(RESULTS, ignore_errors=True)

    keys = options.only or TITLES
    races = {
        (key, case): common.remembered(RESULTS / f"{key} {case}.json", partial(race, key, case))
        for case in options.case or CASES
        for key in keys
        if key != "minilm" or "tokens" not in case  # there it would repeat the reranker
    }
    errors = {key: common.remembered(RESULTS / f"{key}.json", partial(error, key)) for key in keys}
    print(
        common.machine(
            "onnxruntime", "openvino", "nncf", "ctranslate2", "llama-cpp-python", "torch"
        )
    )
    print(f"{KERNELS} kernels, {'evaluation' if DATA.exists() else 'built-in'} texts\n")
    show_times(races)
    names = (*_ENGINES, *PEERS)
    rows = [(name, *(found.get(name, "") for found in errors.values())) for name in names]
    common.print_table(("Against float", *map(TITLES.get, errors)), rows)
    if options.plot:
        from bench.speed_plot import draw

        leads = {(TITLES[key], case): lead(found) for (key, case), found in races.items()}
        draw(leads, ROOT / "docs" / "images" / "speed.svg")


def race(key, case):
    """Each runner's median milliseconds, and the median of its time over ours."""
    cores = len(os.sched_getaffinity(0)) if case in (ALL_CORES, WHOLE_FILE) else 1
    threads, streams = (1, cores) if case == WHOLE_FILE else (cores, 1)
    peers = Peers(key)
    files = peer_files(peers, with_float=case == SENTENCE)
    runners = {name: Runner(peers, name, path, threads, streams) for name, path in files.items()}
    if key in ("minilm", "granite") and case != ALL_CORES:
        runners[LIBRARY] = _Library(peers, cores)
    for name, engine in _ENGINES.items():
        runners[name] = edgebert.load(common.converted(key), engine=engine, threads=cores)
    texts = texts_for(key, case, runners[OURS].tokenizer)
    if case == WHOLE_FILE:
        batchers = {name: runner.batch for name, runner in runners.items()}
        for batch in batchers.values():
            batch(texts[::4])
        _, times = common.interleave(batchers, [texts] * (5 if key in _SMALL else 3), warm_up=0)
    elif "tokens" in case:
        # One row, as the peers read it. A tagger's sentence by sentence would be less work.
        one_row = {"unit": "window"} if key == "ner" else {"windows": False}
        runners |= {name: partial(runners[name], **one_row) for name in _ENGINES}
        _, times = common.interleave(runners, texts, warm_up=1)
    else:
        _, times = common.interleave(runners, texts, len(texts) // 16, rest=0.002 * (cores > 1))
    return {
        name: {"ms": median(taken), "relative": median(np.divide(taken, times[OURS]).tolist())}
        for name, taken in times.items()
    }


def peer_files(peers, with_float):
    training = "conll2003/train.conll" if peers.key == "ner" else "sst2/train.tsv"
    files = peers.int8_files(common.texts_in(training, _CALIBRATION_TEXTS))
    files |= peers.block_files()
    if with_float:
        files[FLOAT] = peers.onnx_float()
    if peers.key == "minilm":
        from huggingface_hub import hf_hub_download

        files[HUB] = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    return files


def _data(key):
    return "conll2003/test.conll" if key == "ner" else "sst2/dev.tsv"


def texts_for(key, case, tokenizer):
    if "tokens" not in case:
        count = 256 if case == WHOLE_FILE else 128
        return common.texts_in(_data(key), count // 2 if key in _LARGE else count)
    length = int(case.split()[0])
    count = (512 if key in _LARGE else 1024) // length + 2
    words = " ".join(common.texts_in("text/xquad_contexts.txt")).split()
    words = [word for word in words if word.isascii()]
    texts = []
    for start in range(0, count * length, length):
        text = " ".join(words[start : start + length])
        texts.append(text[: tokenizer.pieces(text).offsets[length - 3][1]])
    return texts


def error(key):
    """Each int8 file's distance from float on single sentences, and its size."""
    peers, ours = Peers(key), common.converted(key)
    file, files = ModelFile.read(ours), peer_files(peers, with_float=True)
    tokenizer = file.tokenizer()
    texts = common.texts_in(_data(key), {"sst2": None, "ner": 300}.get(key, 200))
    cores = len(os.sched_getaffinity(0))
    outputs = {
        name: list(map(Runner(peers, name, path, cores, 1).raw, texts))
        for name, path in files.items()
    }
    rows = [Row(*tokenizer.frame(tokenizer.ids(text))) for text in texts]
    for name, engine in _ENGINES.items():
        files[name], outputs[name] = ours, open_engine(file, "cpu", engine, None).run(rows)
    exact = outputs.pop(FLOAT)
    return {
        name: f"{distance(file.spec.head, found, exact)}; {_megabytes(files[name]):.1f} MB"
        for name, found in outputs.items()
    }


def distance(head, outputs, exact):
    if not head.labels:
        a, b = (np.vstack([pool([x], head, {}) for x in side]) for side in (outputs, exact))
        cosines = (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
        return f"cosine {cosines.mean():.4f}"
    a, b = np.vstack(outputs), np.vstack(exact)
    rms = f"error {np.sqrt(np.square(a - b).mean()):.3f}"
    changed = (a.argmax(axis=1) != b.argmax(axis=1)).sum()
    return rms if len(head.labels) == 1 else f"{changed} of {len(a):,} labels changed; {rms}"


def lead(found):
    """How many times our time the fastest peer takes."""
    return min(runner["relative"] for name, runner in found.items() if name in PEERS)


def show_times(races):
    others = (*PEERS, OURS_ON_ONNX, FLOAT, LIBRARY)
    rows = [
        (
            *(TITLES[key], case, f"{found[OURS]['ms']:.1f}", f"**{lead(found):.2f}**"),
            *(f"{found[name]['relative']:.2f}" if name in found else "" for name in others),
        )
        for (key, case), found in races.items()
    ]
    common.print_table(("", "Case", "Our ms", "Fastest peer", *others), rows)


class _Library:
    def __init__(self, peers, cores):
        import torch
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(cores)
        self.batch = SentenceTransformer(str(peers.source), device="cpu").float().encode

    def __call__(self, text):
        return self.batch(text)


def _megabytes(path):
    files = os.scandir(path) if os.path.isdir(path) else [path]
    return sum(map(os.path.getsize, files)) / 1e6


if __name__ == "__main__":
    main()
