"""Files of under eight bits: size against fidelity, beside other tools. Prints Markdown.

python -m bench.low_bits [sst2] [minilm] [ner] [student] [loading] [--plot FILE.svg]

It keeps each step in build/bench/low_bits, and goes on from there. Delete that to measure again.
"""

import argparse
import ctypes
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import edgebert
from bench import common
from bench.common import DATA, WORK
from edgebert_converters.data import read_examples
from edgebert_converters.tasks import evaluate
from tools.packages.c import package
from tools.packages.compiler import this_system

RESULTS = WORK / "low_bits"
STUDENT = WORK / "students" / "ner-60min.ebert"  # docs/benchmarks.md has its command
# Each model's precisions, the training file that calibrates it, and the file that it is judged on.
MODELS = {
    "sst2": (("int5", "int4"), "sst2/train.tsv", "sst2/dev.tsv"),
    "minilm": (("int6", "int5", "int4"), "sst2/train.tsv", "sst2/dev.tsv"),
    "ner": (("int4",), "conll2003/train.conll", "conll2003/test.conll"),
    "student": (("int5", "int4"), "conll2003/train.conll", "conll2003/test.conll"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--plot")
    options = parser.parse_args()
    print(common.machine(), end="\n\n")
    results = {key: measured(key) for key in options.parts or MODELS if key in MODELS}
    for key, found in results.items():
        columns = list(found["int8"])
        rows = [
            (name, *(f"{one.get(x, np.nan):.5g}" for x in columns)) for name, one in found.items()
        ]
        common.print_table((key, *columns), rows)
    if options.plot:
        from bench.low_bits_plot import draw

        draw(results, options.plot)
    if "loading" in options.parts or not options.parts:
        loading()


def converted(key, precision, data=None):
    """The file, and the seconds that it took."""
    source = STUDENT if key == "student" else common.checkpoint(key)
    path = RESULTS / f"{key}-{precision}{'-data' if data else ''}.ebert"
    flags = ["--precision", precision, *(["--data", DATA / data] if data else [])]
    convert = partial(common.run_measured, "-m", "edgebert", "convert", source, "-o", path, *flags)
    return path, common.remembered(path.with_suffix(".cost"), lambda: convert()[1:])[0]


def outputs(path, texts):
    model = edgebert.load(path)
    return np.array([x.vector if hasattr(x, "vector") else x.logits for x in model.batch(texts)])


def fidelity(key, found, exact):
    if key == "minilm":
        norms = np.linalg.norm(found, axis=1) * np.linalg.norm(exact, axis=1)
        return {"cosine": float(np.mean((found * exact).sum(axis=1) / norms))}
    changed = int((found.argmax(axis=1) != exact.argmax(axis=1)).sum())
    return {"changed": changed, "error": float(np.sqrt(np.square(found - exact).mean()))}


def measured(key):
    precisions, training, test = MODELS[key]
    texts = common.texts_in(test)
    files = {"int8": (STUDENT if key == "student" else common.converted(key), np.nan)}
    if key != "student":
        files["fp32"] = converted(key, "fp32")
    for precision in precisions:
        files[precision] = converted(key, precision, training)
        files[f"{precision}, built-in texts"] = converted(key, precision)

    def exact():
        return np.array(
            common.remembered(
                RESULTS / f"{key}-exact.json", lambda: outputs(files["fp32"][0], texts).tolist()
            )
        )

    def judge(path, seconds):
        model = edgebert.load(path)
        bits = model.info["report"].get("average_bits") or np.nan
        found = {"MB": path.stat().st_size / 1e6, "bits": bits, "seconds to convert": seconds}
        if key in ("sst2", "minilm"):
            found |= fidelity(key, outputs(path, texts), exact())
        if key != "minilm":
            metric = "accuracy" if key == "sst2" else "f1"
            found[metric] = evaluate(model, read_examples(DATA / test, labelled=True))[metric]
        return found

    results = {
        name: common.remembered(RESULTS / f"{key} {name}.json", partial(judge, *file))
        for name, file in files.items()
    }
    if key in ("sst2", "minilm"):
        results |= common.remembered(
            RESULTS / f"{key} others.json", lambda: others(key, texts, exact())
        )
    return results


def others(key, texts, exact):
    from bench import speed
    from bench.peer_models import Peers
    from bench.peer_runners import Runner

    peers, results = Peers(key), {}
    for name, path in speed.peer_files(peers, with_float=False).items():
        run = Runner(peers, name, path, 1, 1)
        parts = Path(path).rglob("*") if Path(path).is_dir() else [Path(path)]
        found = np.array([np.ravel(run(text)) for text in texts])
        results[name] = {
            "MB": sum(x.stat().st_size for x in parts) / 1e6,
            **fidelity(key, found, exact),
        }
    return results


def load_in_c(library, path, _):
    model = ctypes.c_void_p()
    if library.edgebert_open(bytes(path), ctypes.c_size_t(1), ctypes.byref(model), None):
        raise RuntimeError(f"The C library cannot open {path}.")
    library.edgebert_close(model)


def loading():
    """On one thread. Each figure is the median of its time over int8's."""
    rows, texts = [], common.texts_in("sst2/dev.tsv", 100)
    library = ctypes.CDLL(package(this_system(), WORK / "c") / "lib" / "libedgebert.so")
    for key in ("sst2", "minilm"):
        precisions, training, _ = MODELS[key]
        paths = {"int8": common.converted(key)}
        paths |= {name: converted(key, name, training)[0] for name in precisions}
        loads = {
            name: lambda _, at=at: edgebert.load(at, threads=1).close()
            for name, at in paths.items()
        }
        models = {name: edgebert.load(at, threads=1) for name, at in paths.items()}
        in_c = {name: partial(load_in_c, library, at) for name, at in paths.items()}
        races = (loads, [None] * 15), (in_c, [None] * 15), (models, texts)
        times = [common.interleave(*race)[1] for race in races]
        for name in precisions:
            ratios = (f"{median(np.divide(one[name], one['int8'])):.2f}" for one in times)
            rows.append((f"{key}, {name}", *ratios))
    common.print_table(("Time over int8's", "Loading", "Loading in C", "One sentence"), rows)


if __name__ == "__main__":
    main()
