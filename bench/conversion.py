"""The cost of converting, the file's size, and its distance from float. Prints Markdown."""

import argparse
import shutil

import numpy as np

import edgebert
from bench import common
from bench.common import DATA, MODELS, WORK, checkpoint
from bench.peer_models import Peers
from edgebert_converters.data import read_examples
from edgebert_converters.tasks import evaluate

RESULTS = WORK / "conversion"
_TESTS = {"sst2": ("sst2/dev.tsv", "accuracy"), "ner": ("conll2003/test.conll", "f1")}
_ALBERT_TEXTS = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resume", action="store_true", help="keep the steps that are done")
    if not parser.parse_args().resume:
        shutil.rmtree(RESULTS, ignore_errors=True)

    rows = []
    for key in (*_TESTS, "albert"):
        cost = step(key, convert)
        if key in _TESTS:
            quality = f"{_TESTS[key][1]} {step(key, int8):.2%}; in float {step(key, fp32):.2%}"
        else:
            quality = f"mean cosine of hidden states to float {step(key, cosine):.4f}"
        converting = "{seconds:.0f} s, {peak:.0f} MB".format(**cost)
        rows.append((MODELS[key], f"{cost['megabytes']:.1f} MB", converting, quality))
    print(common.machine("onnxruntime", "openvino", "transformers"), end="\n\n")
    common.print_table(("", "File", "Converting", "Quality"), rows)


def step(key, measure):
    return common.remembered(RESULTS / f"{key}-{measure.__name__}.json", lambda: measure(key))


def convert(key):
    file = WORK / key / "int8.ebert"
    file.parent.mkdir(parents=True, exist_ok=True)
    _, seconds, peak = common.run_measured("-m", "edgebert", "convert", checkpoint(key), "-o", file)
    return {"seconds": seconds, "peak": peak, "megabytes": file.stat().st_size / 1e6}


def int8(key):
    return _score(common.converted(key), key)


def fp32(key):
    path = WORK / key / "fp32.ebert"
    edgebert.convert(checkpoint(key), path, precision="fp32")
    return _score(path, key)


def _score(path, key):
    data, metric = _TESTS[key]
    return evaluate(edgebert.load(path), read_examples(DATA / data, labelled=True))[metric]


def cosine(key):
    peers, ours = Peers(key), edgebert.Embedder(common.converted(key))
    cosines = []
    for text in common.texts_in("sst2/dev.tsv", _ALBERT_TEXTS):
        exact, rounded = peers.transformers(text), ours.tokens(text).vectors
        norms = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
        cosines += ((exact * rounded).sum(axis=1) / norms).tolist()
    return float(np.mean(cosines))


if __name__ == "__main__":
    main()
