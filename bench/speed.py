"""Time edgebert beside the int8 peers, on the same weights and texts. Prints Markdown tables."""

import argparse
import os
import shutil
from statistics import median

import numpy as np

import edgebert
from bench import common, limits
from bench.common import DATA, ROOT, WORK
from bench.peer_models import CTRANSLATE, NNCF, ONNX_DYNAMIC, ONNX_OPTIMIZED, Peers
from bench.peer_runners import Runner
from edgebert_runtime.text.tags import spans
from edgebert_runtime.text.words import whole_words

RESULTS = WORK / "speed"
TITLES = {
    "sst2": "DistilBERT",
    "ner": "BERT-base NER",
    "albert": "ALBERT",
    "student": "Student",
    "minilm": "MiniLM embedder",
}
CASES = ("one sentence", "128 tokens", "512 tokens", "whole file")
OURS, OURS_ON_OPENVINO = "edgebert", "edgebert on OpenVINO"
FLOAT, HUB, LIBRARY = "ONNX Runtime, float", "The Hub's int8 export", "sentence-transformers"
INT8_PEERS = (ONNX_DYNAMIC, ONNX_OPTIMIZED, NNCF, CTRANSLATE, HUB)
_CALIBRATION_TEXTS = 300  # NNCF's own default
_LARGE = ("ner", "albert")  # these get fewer texts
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

    races = {
        (key, case): common.remembered(RESULTS / f"{key} {case}.json", lambda: race(key, case))  # noqa: B023
        for case in options.case or CASES
        for key in options.only or TITLES
        if key != "minilm" or "tokens" not in case  # there it would repeat the student
    }
    ceilings = common.remembered(RESULTS / "limits.json", limits.measure)
    print(common.machine("onnxruntime", "openvino", "nncf", "ctranslate2", "torch"), end="\n\n")
    show_times(races, ceilings)
    show_answers(races)
    if options.plot:
        from bench.speed_plot import draw

        leads = {(TITLES[key], case): lead(found) for (key, case), found in races.items()}
        draw(leads, ROOT / "docs" / "images" / "speed.svg")


def race(key, case):
    cores = len(os.sched_getaffinity(0)) if case == "whole file" else 1
    runners, files = entrants(key, cores, with_float=case == "one sentence")
    ours = runners[OURS]
    texts = texts_for(key, case, ours.tokenizer)
    common.tell(f"{TITLES[key]}, {case}: {len(runners)} runners, {len(texts)} texts")
    if case == "whole file":
        batchers = {name: runner.batch for name, runner in runners.items()}
        rounds = 7 if key in _SMALL else 3
        _, times = common.interleave(batchers, [texts] * rounds, warm_up=1)
    else:
        results, times = common.interleave(
            runners, texts, 1 if "tokens" in case else len(texts) // 8
        )

    lengths = [len(ours.tokenizer.encode(text).ids) for text in texts]
    found = {
        name: {
            "megabytes": _megabytes(files[name]),
            "milliseconds": median(taken),
            "relative": median(np.divide(taken, times[OURS]).tolist()),
        }
        for name, taken in times.items()
    }
    if case == "one sentence":
        for name, outputs in results.items():
            found[name]["distance"] = distance(ours, texts, outputs, results[FLOAT])
    timed = lengths if case == "whole file" else [int(median(lengths))]
    return {
        "runners": found,
        "texts": len(texts),
        "cores": cores,
        **limits.work(files[OURS], timed),
    }


def entrants(key, cores, with_float):
    peers = Peers(key)
    training = "conll2003/train.conll" if key == "ner" else "sst2/train.tsv"
    files = peers.int8_files(common.spread(training, _CALIBRATION_TEXTS))
    if with_float:
        files[FLOAT] = peers.onnx_float()
    if key == "minilm":
        files[HUB] = _hub_export()
    runners = {name: Runner(peers, name, path, cores) for name, path in files.items()}
    if key == "minilm":
        runners[LIBRARY], files[LIBRARY] = (
            _Library(peers, cores),
            peers.source / "model.safetensors",
        )
    for name, engine in ((OURS, "auto"), (OURS_ON_OPENVINO, "openvino")):
        files[name] = common.converted(key)
        runners[name] = edgebert.load(files[name], engine=engine, threads=cores)
    return runners, files


def texts_for(key, case, tokenizer):
    if "tokens" not in case:
        data = "conll2003/test.conll" if key == "ner" else "sst2/dev.tsv"
        return common.spread(data, {"ner": 300, "albert": 200}.get(key))
    length = int(case.split()[0])
    count = (1536 if key in _LARGE else 3072) // length + 2
    words = (DATA / "text" / "xquad_contexts.txt").read_text("utf-8").split()
    words = [word for word in words if word.isascii()]
    texts = []
    for start in range(0, count * length, length):
        text = " ".join(words[start : start + length])
        texts.append(text[: tokenizer.pieces(text).offsets[length - 3][1]])
    return texts


def distance(model, texts, outputs, exact):
    """From float: the mean cosine of vectors, the error of scores, or the answers changed."""
    if isinstance(model, edgebert.Embedder):
        a, b = (np.array(side) / np.linalg.norm(side, axis=1)[:, None] for side in (outputs, exact))
        return f"cosine {(a * b).sum(axis=1).mean():.4f}"
    if len(model.labels) == 1:
        scores = np.array([getattr(output, "logits", output) for output in outputs])
        return f"error {np.sqrt(np.square(scores - exact).mean()):.3f}"
    rows = zip(texts, outputs, exact, strict=True)
    changed = sum(_answer(model, text, a) != _answer(model, text, b) for text, a, b in rows)
    return f"{changed} of {len(texts)}"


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


def lead(found):
    """How many times our time the fastest int8 peer takes."""
    return min(r["relative"] for name, r in found["runners"].items() if name in INT8_PEERS)


def show_times(races, ceilings):
    others = (*INT8_PEERS, OURS_ON_OPENVINO, FLOAT, LIBRARY)
    rows = []
    for (key, case), found in races.items():
        runners = found["runners"]
        ours = runners[OURS]["milliseconds"]
        relative = [f"{runners[n]['relative']:.2f}" if n in runners else "" for n in others]
        share = limits.least_milliseconds(found, ceilings) / ours
        rows.append(
            (TITLES[key], case, f"{ours:.1f}", f"{lead(found):.2f}", *relative, f"{share:.0%}")
        )
    common.print_table(("", "Case", "Our ms", "Fastest int8 peer", *others, "Of the limit"), rows)
    print(*(f"{name}: {value:.0f}" for name, value in ceilings.items()), "", sep="\n")


def show_answers(races):
    columns = {key: found["runners"] for (key, case), found in races.items() if case == CASES[0]}
    rows = [
        (
            name,
            *(
                "{distance}; {megabytes:.1f} MB".format(**runners[name]) if name in runners else ""
                for runners in columns.values()
            ),
        )
        for name in (OURS, OURS_ON_OPENVINO, *INT8_PEERS)
    ]
    common.print_table(("Against float", *map(TITLES.get, columns)), rows)


class _Library:
    def __init__(self, peers, cores):
        import torch
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(cores)
        self.batch = SentenceTransformer(str(peers.source), device="cpu").encode

    def __call__(self, text):
        return self.batch(text)


def _hub_export():
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")


def _megabytes(path):
    files = os.scandir(path) if os.path.isdir(path) else [path]
    return sum(map(os.path.getsize, files)) / 1e6


if __name__ == "__main__":
    main()
