"""Size, faithfulness, latency and conversion cost, beside the peers. Prints Markdown tables."""

import argparse
import shutil
from statistics import median

import numpy as np

import edgebert
from bench.common import (
    DATA,
    MODELS,
    WORK,
    checkpoint,
    interleave,
    machine,
    print_table,
    remembered,
    run_measured,
    tell,
)
from bench.peer_models import FLOAT, Peers
from edgebert_runtime.datafiles import read_examples
from edgebert_runtime.evaluation import evaluate
from edgebert_runtime.tags import spans
from edgebert_runtime.words import whole_words

RESULTS = WORK / "results"
OURS = "edgebert"
_COMPARED = ("sst2", "ner", "albert")
_TEST = {"sst2": "sst2/dev.tsv", "ner": "conll2003/test.conll"}
_TRAIN = {"sst2": "sst2/train.tsv", "ner": "conll2003/train.conll"}
_NER_SENTENCES_TIMED = 300
_CALIBRATION_TEXTS = 300  # NNCF's own default
_ALBERT_TEXTS = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=_COMPARED, action="append", help="default: every model")
    parser.add_argument("--resume", action="store_true", help="keep the steps that are done")
    options = parser.parse_args()
    if not options.resume:
        shutil.rmtree(RESULTS, ignore_errors=True)

    packages = ("onnxruntime", "openvino", "nncf", "ctranslate2", "torch", "transformers")
    print(machine(*packages), end="\n\n")
    for key in options.only or _COMPARED:
        print(f"### {MODELS[key]}\n")
        cost = step(key, convert)
        print(
            "{megabytes:.1f} MB, converted in {seconds:.0f} s and {peak:.0f} MB.\n".format(**cost)
        )
        if key == "albert":
            print(f"Mean cosine of hidden states to float: {step(key, cosine):.4f}\n")
            continue
        show_race(step(key, race))
        if key == "ner":
            ours, exact = step(key, int8_f1), step(key, float_f1)
            print(f"Entity F1 on the whole test set: {ours:.2%}; in float {exact:.2%}\n")


def step(key, measure):
    return remembered(RESULTS / f"{key}-{measure.__name__}.json", lambda: measure(key))


def our_file(key):
    return WORK / key / "int8.ebert"


def spread(name, count=None):
    """A file's texts; with `count`, so many at even steps through it."""
    texts = [example.text for example in read_examples(DATA / name)]
    return texts[:: len(texts) // count][:count] if count else texts


def convert(key):
    _, seconds, peak = run_measured(
        "-m", "edgebert", "convert", checkpoint(key), "-o", our_file(key)
    )
    return {"seconds": seconds, "peak": peak, "megabytes": _megabytes(our_file(key))}


def race(key):
    peers = Peers(key)
    entries = {
        OURS: (edgebert.load(our_file(key), threads=1), our_file(key)),
        f"{OURS}, on OpenVINO": (
            edgebert.load(our_file(key), engine="openvino", threads=1),
            our_file(key),
        ),
        **peers.runners(spread(_TRAIN[key], _CALIBRATION_TEXTS)),
    }
    texts = spread(_TEST[key], _NER_SENTENCES_TIMED if key == "ner" else None)
    tell(f"Timing {len(entries)} runners on {len(texts)} texts")
    results, times = interleave({name: runner for name, (runner, _) in entries.items()}, texts)
    ours = entries[OURS][0]
    answers = {
        name: [_answer(ours, text, result) for text, result in zip(texts, found, strict=True)]
        for name, found in results.items()
    }
    return {
        name: {
            "megabytes": _megabytes(path),
            "milliseconds": median(times[name]),
            "relative": median(np.divide(times[name], times[OURS]).tolist()),
            "changed": sum(a != b for a, b in zip(answers[name], answers[FLOAT], strict=True)),
            "texts": len(texts),
        }
        for name, (_, path) in entries.items()
    }


def _answer(model, text, result):
    """Our result, or a peer's logits, as a label or a list of entities."""
    if isinstance(result, edgebert.Prediction):
        return result.label
    if isinstance(result, list):
        return [(entity.label, entity.start, entity.end) for entity in result]
    if result.ndim == 1:
        return model.labels[result.argmax()]
    words = whole_words(text, model.tokenizer.pieces(text))
    tags = [model.labels[result[word.token + 1].argmax()] for word in words]
    return [(label, words[first].start, words[past - 1].end) for label, first, past in spans(tags)]


def show_race(rows):
    changed = f"Answers that differ from float, of {rows[OURS]['texts']}"
    print_table(
        ("", "MB", "Median ms", "Time for the same text, ours = 1", changed),
        [
            (
                name,
                f"{r['megabytes']:.1f}",
                f"{r['milliseconds']:.1f}",
                f"{r['relative']:.2f}",
                r["changed"],
            )
            for name, r in rows.items()
        ],
    )


def int8_f1(key):
    return _f1(our_file(key), key)


def float_f1(key):
    path = WORK / key / "fp32.ebert"
    edgebert.convert(checkpoint(key), path, precision="fp32")
    return _f1(path, key)


def _f1(path, key):
    return evaluate(edgebert.load(path), read_examples(DATA / _TEST[key], labelled=True))["f1"]


def cosine(key):
    peers, ours = Peers(key), edgebert.Embedder(our_file(key))
    cosines = []
    for text in spread(_TEST["sst2"], _ALBERT_TEXTS):
        exact, rounded = peers.transformers(text), ours.tokens(text).vectors
        norms = np.linalg.norm(exact, axis=1) * np.linalg.norm(rounded, axis=1)
        cosines += ((exact * rounded).sum(axis=1) / norms).tolist()
    return float(np.mean(cosines))


def _megabytes(path):
    files = path.iterdir() if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files) / 1e6


if __name__ == "__main__":
    main()
