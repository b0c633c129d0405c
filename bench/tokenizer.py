"""Our tokenizer against `tokenizers` on one thread: `python -m bench.tokenizer`.

Both take each batch of texts in turn, timed by the thread's CPU time. A cold pass starts from
freshly loaded tokenizers and meets each text for the first time. A warm pass repeats it.
"""

import argparse
import json
import os
import statistics
import time
from collections import defaultdict
from pathlib import Path

import tokenizers
from huggingface_hub import snapshot_download

from bench.common import DATA, WORK, machine, print_table, run_measured, tell
from edgebert_runtime.tokenizer import TOKENIZER_FILES, Tokenizer

MODELS = {
    "BERT": "google-bert/bert-base-uncased",
    "ALBERT": "albert/albert-base-v2",
    "RoBERTa": "FacebookAI/roberta-base",
    "Multilingual BERT": "google-bert/bert-base-multilingual-cased",
    "XLM-R": "FacebookAI/xlm-roberta-base",
}
TEXTS_PER_TURN = 50
# Memory is what stays resident after the first text, beyond the imports.
LOAD = """
import json, os, sys, time
from pathlib import Path
from {module} import Tokenizer
def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
before, start = resident(), time.thread_time()
tokenizer = {load}
tokenizer.encode("An unflinchingly bleak first sentence.")
print(json.dumps([(time.thread_time() - start) * 1000, (resident() - before) / 1e6]))
"""
OUR_LOAD = LOAD.format(
    module="edgebert_runtime.tokenizer", load="Tokenizer.from_bytes(Path(sys.argv[1]).read_bytes())"
)
THEIR_LOAD = LOAD.format(module="tokenizers", load="Tokenizer.from_file(sys.argv[1])")


def corpora():
    sentences = (DATA / "conll2003/test.conll").read_text("utf-8").strip().split("\n\n")
    reviews = (DATA / "sst2/test.tsv").read_text("utf-8").splitlines()[1:]
    return {
        "SST-2": [line.split("\t")[0] for line in reviews],
        "CoNLL": [" ".join(sentence.split()[::2]) for sentence in sentences],
        "59 languages": (DATA / "text/udhr.txt").read_bytes().decode().split("\n")[::4],
    }


def one_pass(runners, texts):
    """Each runner's microseconds per text. They take turns at going first."""
    seconds, order = defaultdict(float), list(runners)
    for first in range(0, len(texts), TEXTS_PER_TURN):
        order.append(order.pop(0))
        for name in order:
            run, turn, start = (
                runners[name],
                texts[first : first + TEXTS_PER_TURN],
                time.thread_time(),
            )
            for text in turn:
                run(text)
            seconds[name] += time.thread_time() - start
    return {name: total * 1e6 / len(texts) for name, total in seconds.items()}


def fresh_runners(stored, document):
    """Ids alone, as a classifier needs, and ids with offsets, as a tagger does."""
    ours, ours_too = (Tokenizer.from_bytes(stored.read_bytes()) for _ in range(2))
    theirs, theirs_too = (tokenizers.Tokenizer.from_file(str(document)) for _ in range(2))

    def with_offsets(encoding):
        return encoding.ids, encoding.offsets

    return {
        "our ids": lambda text: ours.frame(ours.ids(text)),
        "their ids": lambda text: theirs.encode_batch_fast([text])[0].ids,
        "our offsets": lambda text: with_offsets(ours_too.encode(text)),
        "their offsets": lambda text: with_offsets(theirs_too.encode(text)),
    }


def speed_cells(stored, document, texts, rounds):
    passes = defaultdict(list)
    for _ in range(rounds):
        runners = fresh_runners(stored, document)
        for state in ("cold", "warm"):
            passes[state].append(one_pass(runners, texts))
    for output in ("ids", "offsets"):
        for times in passes.values():
            ours = statistics.median(each[f"our {output}"] for each in times)
            ratios = [each[f"their {output}"] / each[f"our {output}"] for each in times]
            yield f"{statistics.median(ratios):.1f} ({ours:.0f} µs)"


def load_cells(stored, document, rounds):
    for script, path in ((OUR_LOAD, stored), (THEIR_LOAD, document)):
        runs = [json.loads(run_measured("-c", script, path)[0]) for _ in range(rounds)]
        milliseconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        yield f"{path.stat().st_size / 1e6:.2f} MB, {milliseconds:.0f} ms, {megabytes:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # keeps its work on the thread that is timed
    speed, loading = [], []
    for model in options.models:
        tell(model)
        folder = Path(snapshot_download(MODELS[model], allow_patterns=list(TOKENIZER_FILES)))
        stored, document = WORK / "tokenizers" / model, folder / "tokenizer.json"
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_bytes(Tokenizer.from_pretrained(folder).to_bytes())
        for corpus, texts in corpora().items():
            speed.append([model, corpus, *speed_cells(stored, document, texts, options.rounds)])
        loading.append([model, *load_cells(stored, document, options.rounds)])
    print(machine("tokenizers"), end="\n\n")
    columns = ["Ids, cold", "Ids, warm", "Offsets, cold", "Offsets, warm"]
    print_table(["Vocabulary", "Text", *columns], speed)
    print_table(["Vocabulary", "edgebert: file, load, memory", "`tokenizers`"], loading)


if __name__ == "__main__":
    main()
