"""Time and peak memory as the input grows tenfold, with a tiny model. Prints a Markdown table."""

import itertools
import os
import tempfile
from pathlib import Path

from bench.common import ROOT, machine, print_table, run_measured
from edgebert_converters.built_in import sample_texts

CLASSIFIER = ROOT / "tests" / "fixtures" / "format1-classifier.ebert"
TAGGER = ROOT / "tests" / "fixtures" / "format1-tagger.ebert"
READ = "import sys, edgebert; text = open(sys.argv[2], encoding='utf-8').read(); "
STREAM = READ + "sum(1 for _ in edgebert.Tagger(sys.argv[1], threads=1).stream(text))"
WINDOWS = READ + "edgebert.Classifier(sys.argv[1], threads=1)(text)"


def main():
    print(machine("numpy"), end="\n\n")
    words = [word for text in sample_texts() for word in text.split() if word.isascii()]
    common = [word for word in words if words.count(word) > 5]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "texts.txt"), Path(folder, "results.csv")
        for count in (100_000, 1_000_000):
            with source.open("w") as stream:
                for row in range(count):
                    start = row % len(common)
                    print(*common[start : start + row % 5], row % 1000, file=stream)
            run = ("-m", "edgebert", "run", CLASSIFIER, "--input", source, "-o", output)
            rows.append(_measure(f"`run` on {count:,} rows", *run, "--threads", 1))
        for name, code, model, joiner, pool in (
            ("`Tagger.stream`", STREAM, TAGGER, " ", common),
            ("`Tagger.stream`, no spaces", STREAM, TAGGER, "", words),
            ("`windows=True`", WINDOWS, CLASSIFIER, " ", common),
        ):
            for megabytes in (1, 10):
                size = megabytes * 1_000_000
                source.write_text(joiner.join(itertools.islice(itertools.cycle(pool), size))[:size])
                rows.append(_measure(f"{name}, {megabytes} MB", "-c", code, model, source))
    print_table(("Input", "CPU seconds", "Peak MB"), rows)


def _measure(name, *arguments):
    before = os.times()
    _, _, peak = run_measured(*arguments)
    after = os.times()
    seconds = sum(after[2:4]) - sum(before[2:4])  # the children's user and system time
    return name, f"{seconds:.1f}", f"{peak:.0f}"


if __name__ == "__main__":
    main()
