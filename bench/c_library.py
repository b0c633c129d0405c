"""The C library's size, start, memory and speed. Linux only. Prints Markdown tables.

python -m bench.c_library [start] [sentence] [tokenizing] [growth]
"""

import os
import subprocess
import sys
import time
from ctypes import POINTER, byref, c_size_t, c_void_p
from functools import partial
from statistics import median

import numpy as np
import tokenizers

import edgebert
from bench import common, footprint, speed
from bench.common import ROOT, WORK
from bench.peer_models import Peers
from bench.peer_runners import Runner
from bench.tokenizer import MODELS, corpora
from edgebert_runtime.tables.model import write_model
from edgebert_runtime.tables.tokenizer import add_tokenizer
from edgebert_runtime.tables.words import Words
from tools.packages.c import EXAMPLE, package
from tools.packages.compiler import this_system

sys.path += [str(ROOT / "tests"), str(ROOT / "tests" / "c")]
import binding
import sanitized
import subjects

from resources import hub_folder

FOLDER = WORK / "c"
_ROUNDS = 9
# Repeated, these are the worst cases of the tokenizers, the patterns and the redactor.
_REPEATED = [
    "It is Ada. ",
    "a",
    " ",
    "1 ",
    "a.",
    "A. ",
    "\n",
    "\u0301\u0323",
    "東",
    "a@",
    "[PER_1] ",
    "Ada ",
]


def main():
    parts = {"start": start, "sentence": sentence, "tokenizing": tokenizing, "growth": growth}
    print(common.machine("onnxruntime", "tokenizers"), end="\n\n")
    library = package(this_system(), FOLDER) / "lib" / "libedgebert.so"
    print(f"The shared library has {library.stat().st_size / 1000:.0f} kB.\n")
    for name in sys.argv[1:] or parts:
        parts[name](library)


def program(source, library):
    path, include = FOLDER / source.stem, library.parents[1] / "include"
    linking = [library, f"-Wl,-rpath,{library.parent}", "-o", path]
    subprocess.run(
        ["cc", "-O2", "-Wall", "-Wextra", "-Werror", f"-I{include}", source, *linking], check=True
    )
    return path


def start(library):
    """Fresh processes, taking turns, with every file already in the system's cache."""
    example, mapped = (program(x, library) for x in (EXAMPLE, ROOT / "bench/c_mapped.c"))
    peers = Peers("sst2")
    tokenizer = common.built(
        WORK / "sst2" / "tokenizer.json", lambda at: peers.tokenizer.save(str(at))
    )
    models = {"DistilBERT": common.converted("sst2"), "6-layer MiniLM": common.converted("student")}
    runs = {f"{name}, C": (example, path, "Loved it.") for name, path in models.items()}
    script = sys.executable, "-c", footprint.HAND_ROLLED
    runs["DistilBERT, hand-rolled"] = (*script, peers.onnx_dynamic(), tokenizer)
    runs["DistilBERT, hand-rolled, optimizer"] = (*script, peers.onnx_optimized(), tokenizer)
    runs["DistilBERT, Python"] = (
        sys.executable,
        "-c",
        footprint.OURS,
        models["DistilBERT"],
        "auto",
    )
    measured = {name: [] for name in runs}
    for _ in range(_ROUNDS):
        for name, (command, *arguments) in runs.items():
            measured[name].append(common.run_measured(*arguments, python=command)[1:])
    own = {
        f"{name}, C": int(subprocess.check_output([mapped, path])) * 1024 / 1e6
        for name, path in models.items()
    }
    common.print_table(
        ("", "Milliseconds to the first answer", "Peak MB", "From mapped memory, MB of its own"),
        [
            (
                name,
                f"{1000 * median(s for s, _ in found):.0f}",
                f"{median(m for _, m in found):.0f}",
                f"{own[name]:.0f}" if name in own else "",
            )
            for name, found in sorted(measured.items())
        ],
    )


def sentence(library):
    """As bench.speed does it. C is called through ctypes, which is part of its time."""
    c, rows = binding.Library(library), []
    for key, function in (("minilm", c.c.edgebert_embed), ("student", c.c.edgebert_classify)):
        peers, path = Peers(key), common.converted(key)
        files = speed.peer_files(peers, with_float=False)
        runners = {name: Runner(peers, name, file, 1, 1) for name, file in files.items()}
        model, found, pairs = c_void_p(c.open(str(path))), c_void_p(), [None] * (key == "student")

        def in_c(text, function=function, model=model, found=found, pairs=pairs):
            assert not function(
                model, byref(binding.text_of(text)), *pairs, c_size_t(1), None, byref(found), None
            )
            c.c.edgebert_free(found)

        kind = edgebert.Classifier if pairs else edgebert.Embedder
        runners |= {"C": in_c, "Python": kind(path, threads=1)}
        _, times = common.interleave(runners, common.texts_in("sst2/dev.tsv", 300), 40)
        ratios = {name: median(np.divide(taken, times["C"])) for name, taken in times.items()}
        best = min(files, key=ratios.get)
        rows.append(
            (
                speed.TITLES[key],
                f"{median(times['C']):.2f}",
                f"{ratios['Python']:.2f}",
                f"{ratios[best]:.2f} ({best})",
            )
        )
    common.print_table(("One sentence", "C, ms", "Python over C", "Fastest int8 peer over C"), rows)


def tokenizing(_):
    """The library has no call that only tokenizes, so this uses the tests' build of it, by gcc."""
    c, rows = binding.Library(sanitized.built_probe(("-Os",))), []
    texts = [text for name in ("SST-2", "CoNLL") for text in corpora()[name]]
    for name in ("BERT", "ALBERT", "RoBERTa", "XLM-R"):
        folder, words = hub_folder(MODELS[name]), Words()
        tokenizer = edgebert.Tokenizer.from_pretrained(folder)
        add_tokenizer(words, tokenizer, stored := tokenizer.to_bytes())
        ours, given = (
            c_void_p(c.open_tokenizer(bytes(words.content), stored)),
            binding.texts_of(texts),
        )
        theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        runners = {
            "C": lambda _, ours=ours, given=given: c.c.probe_count_tokens(
                ours, given, c_size_t(len(texts))
            ),
            "tokenizers": partial(theirs.encode_batch_fast, add_special_tokens=False),
        }
        found, times = common.interleave(runners, [texts] * 7, warm_up=1)
        assert found["C"][0] == sum(map(len, found["tokenizers"][0]))
        ratio = median(np.divide(times["tokenizers"], times["C"]))
        rows.append((name, f"{1000 * median(times['C']) / len(texts):.1f}", f"{ratio:.1f}"))
    common.print_table(("Vocabulary", "C, µs a sentence", "`tokenizers` over C"), rows)


def growth(library):
    """Four times the text should take four times as long. The model is tiny, so the rules show."""
    c, rows = binding.Library(library), []
    for name, tokenizer in subjects.small_tokenizers():
        write_model(subjects.random_file(tokenizer, "tagger"), path := FOLDER / "tagger.ebert")
        model, ratios = c.open(str(path)), {}
        for unit in _REPEATED:
            short, long = (
                redacting(c, model, unit * (size // len(unit))) for size in (25_000, 100_000)
            )
            ratios[unit] = long / short
        worst = max(ratios, key=ratios.get)
        rows.append((name, f"{median(ratios.values()):.1f}", f"{ratios[worst]:.1f} ({worst!a})"))
    common.print_table(("Time for 100,000 characters over 25,000", "Median", "Worst"), rows)


def redacting(c, model, text):
    redactor, found = c_void_p(c.open_redactor(model)), POINTER(binding.Text)()
    started = time.thread_time()
    c.call("redactor_redact", redactor, binding.text_of(text), None, byref(found))
    seconds = time.thread_time() - started
    c.c.edgebert_free(found)
    c.c.edgebert_redactor_close(redactor)
    return seconds


if __name__ == "__main__":
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    main()
