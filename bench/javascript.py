"""The npm package against Transformers.js, in Chromium and in Node. Prints Markdown tables.

tools/install_emulators.sh quick && python -m bench.javascript [start] [chromium] [node] [answers]
"""

import gzip
import json
import operator
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np
from huggingface_hub import hf_hub_download

import edgebert
from bench import common
from bench.common import ROOT, WORK
from tools.packages import npm
from tools.packages.compiler import this_system

sys.path.append(str(ROOT / "tests"))
import browsers
import emulators

SITE = WORK / "javascript"
MODELS = {"MiniLM embedder": "minilm", "DistilBERT": "sst2"}
_ROUNDS = 7


def main():
    parts = {"start": start, "chromium": chromium, "node": node, "answers": answers}
    print(common.machine(), end="\n\n")
    lay_out()
    for name in sys.argv[1:] or parts:
        parts[name]()


def peer_file(key):
    """What Transformers.js users get: the Hub's int8 export, or else the tool that made it."""
    if key == "minilm":
        return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    from bench.peer_models import Peers

    return Peers(key).onnx_dynamic()


def lay_out():
    def peer_folder(key, folder):
        (folder / "onnx").mkdir(parents=True)
        shutil.copy(peer_file(key), folder / "onnx" / "model_quantized.onnx")
        shutil.copy(common.checkpoint(key) / "config.json", folder)
        from transformers import AutoTokenizer

        AutoTokenizer.from_pretrained(common.checkpoint(key)).save_pretrained(folder)

    for key in MODELS.values():
        common.built(SITE / key, lambda at, key=key: peer_folder(key, at))
        shutil.copy(common.converted(key), SITE / f"{key}.ebert")
    shutil.copytree(Path(__file__).with_name("js"), SITE, dirs_exist_ok=True)
    (SITE / "index.html").write_text("<!doctype html>")
    (SITE / "package.json").write_text('{"type": "module"}')
    (SITE / "node_modules").unlink(missing_ok=True)
    (SITE / "node_modules").symlink_to(emulators.installed("javascript") / "node_modules")
    npm.folder(SITE / "edgebert", [this_system()])


def model_of(key):
    return {"file": f"{key}.ebert", "folder": key, "embeds": key == "minilm"}


def cases(key):
    """Sentences, and texts of 128 tokens. Each comes with how many of them warm up."""
    sentences = common.texts_in("sst2/dev.tsv", 200)
    tokenizer, long = edgebert.Tokenizer.from_pretrained(common.checkpoint(key)), []
    for first in range(0, 200, 10):
        text = " ".join((2 * sentences)[first : first + 20])
        long.append(text[: tokenizer.encode(text).offsets[126][1]])
    return [(sentences, 40), (long, 4)]


def cells(found):
    for one in found:
        ours, theirs = one["ours"], one["theirs"]
        if isinstance(ours["answers"][0], str):
            agreement = np.mean(np.equal(ours["answers"], theirs["answers"]))
        else:
            agreement = np.mean(np.sum(np.multiply(ours["answers"], theirs["answers"]), 1))
        assert agreement >= 0.9, "they did not do the same work"
        ratio = median(np.divide(theirs["times"], ours["times"]))
        yield f"{ratio:.2f} ({median(ours['times']):.1f} ms)"


def print_races(rows):
    common.print_table(("Their time over ours", "Kernels", "One sentence", "128 tokens"), rows)


def in_page(browser, address, function, *arguments, relaxed=True):
    """In a new context, so that nothing is cached. Gives the result, and the paths fetched."""
    with browser.new_context() as context:
        page, fetched = context.new_page(), set()
        if not relaxed:
            page.add_init_script(browsers.WITHOUT_RELAXED_SIMD)
        page.on("request", lambda request: fetched.add(request.url.removeprefix(address)))
        page.goto(address)
        script = f"async (given) => (await import('./page.js')).{function}(...given)"
        return page.evaluate(script, list(arguments)), fetched


def chromium():
    rows = []
    with browsers.chromium() as browser, browsers.serving(SITE) as address:
        for title, key in MODELS.items():
            for relaxed in (True, False):
                given = "races", model_of(key), cases(key)
                found, _ = in_page(browser, address, *given, relaxed=relaxed)
                rows.append(
                    (f"{title}, Chromium {browser.version}", found[0]["kernels"], *cells(found))
                )
    print_races(rows)


def node():
    rows = []
    for title, key in MODELS.items():
        printed = subprocess.check_output(
            ["node", "node.js"],
            input=json.dumps([model_of(key), cases(key)]).encode(),
            cwd=SITE,
            env={**os.environ, "ORT_DISABLE_TELEMETRY": "1"},
        )
        found = json.loads(printed)
        rows.append((f"{title}, Node", found[0]["kernels"], *cells(found)))
    print_races(rows)


def start():
    """From the start of navigation, over loopback."""
    rows = []
    with browsers.chromium() as browser, browsers.serving(SITE) as address:
        for title, key in MODELS.items():
            times, fetched = {"ours": [], "theirs": []}, {}
            for name in _ROUNDS * list(times):
                given = "firstAnswer", name, model_of(key), "Loved it."
                taken, fetched[name] = in_page(browser, address, *given)
                times[name].append(taken)
            for name, paths in fetched.items():
                engine = [SITE / x for x in paths if x.startswith(("edgebert/", "node_modules/"))]
                contents = [path.read_bytes() for path in engine]
                sizes = sum(map(len, contents)), sum(len(gzip.compress(x)) for x in contents)
                kilobytes = (f"{size / 1000:.0f}" for size in sizes)
                rows.append((f"{title}, {name}", f"{median(times[name]):.0f}", *kilobytes))
    common.print_table(
        ("", "Milliseconds to the first answer", "kB beside the model", "Gzipped"), rows
    )


def answers():
    """How often WebAssembly's differ from Python's on this machine."""
    shutil.copy(common.converted("ner"), SITE / "ner.ebert")
    reviews, news = common.texts_in("sst2/dev.tsv"), common.texts_in("conll2003/dev.conll", 300)
    tag, rows = edgebert.Tagger(SITE / "ner.ebert"), []
    predictions = edgebert.Classifier(SITE / "sst2.ebert").batch(reviews)
    expected = [
        [one.label for one in predictions],
        [[[x.label, x.text] for x in found] for found in tag.batch(news)],
        list(map(tag.redact, news)),
    ]
    with browsers.chromium() as browser, browsers.serving(SITE) as address:
        for relaxed in (True, False):
            found, _ = in_page(browser, address, "answers", reviews, news, relaxed=relaxed)
            kernels, scores, *results = found
            pairs = zip(results, expected, strict=True)
            counts = (f"{sum(map(operator.ne, *pair))} of {len(pair[0])}" for pair in pairs)
            gaps = np.abs(np.subtract(scores, [one.score for one in predictions]))
            rows.append((kernels, *counts, f"{np.quantile(gaps, 0.99):.3f}; {gaps.max():.3f}"))
    header = "Labels that differ", "Sentences' entities", "Redactions", "Score gap: 99%; most"
    common.print_table(("Kernels", *header), rows)


if __name__ == "__main__":
    main()
