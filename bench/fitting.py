"""The figures for few examples: `python -m bench.fitting [--train]`."""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

import edgebert
from bench.common import DATA, converted, machine, print_table, tell
from edgebert_converters.data import read_examples

DRAWS = (0, 1, 2)
CASES = DATA.parent / "cases"
LEFT_OUT = 19
OUTSIDE = "none of these"


def banking(split):
    examples = read_examples(DATA / "banking77" / f"{split}.csv", labelled=True)
    return [(example.text, example.label) for example in examples]


def topics():
    """SQuAD's questions by their article, which guided no setting. The sides share no paragraph."""
    sides = [], []
    for article in json.loads((DATA / "squad" / "dev.json").read_bytes())["data"]:
        for at, paragraph in enumerate(article["paragraphs"]):
            sides[at % 2].extend((one["question"], article["title"]) for one in paragraph["qas"])
    return sides[0], sides[1][::3]


def on_topics(makers):
    train, test = topics()
    rows = [
        (name, count, *percents([accuracy(make, draw(train, count, s), test) for s in seeds]))
        for name, (make, counts, seeds) in makers.items()
        for count in counts
    ]
    print_table(("SQuAD's topics", "Examples", "Accuracy", "Expected", "Calibration error"), rows)


def draw(rows, count, seed):
    by_label, shuffler = defaultdict(list), random.Random(seed)
    for row in rows:
        by_label[row[1]].append(row)
    return [row for group in by_label.values() for row in shuffler.sample(group, count)]


def calibration_error(confidences, right):
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum((confidences * 10).astype(int), 9)
    return np.abs(np.bincount(bins, confidences - right)).sum() / len(right)


def accuracy(make, rows, test):
    classify, report = make(rows)
    found = classify.batch(text for text, _ in test)
    right = np.array([one.label == label for one, (_, label) in zip(found, test, strict=True)])
    error = calibration_error(np.array([one.score for one in found]), right)
    return right.mean(), getattr(report, "accuracy", np.nan), error


def refusals(make, train, test, seed, with_examples=False):
    """With examples, the left-out intents give five texts each as out of scope."""
    left_out = random.Random(seed).sample(sorted({label for _, label in train}), LEFT_OUT)
    rows = [row for row in draw(train, 10, seed) if row[1] not in left_out]
    if with_examples:
        rows += [(text, OUTSIDE) for text, label in draw(train, 5, seed) if label in left_out]
    classify, _ = make(rows, **({"out_of_scope": OUTSIDE} if with_examples else {}))
    groups = [
        [text for text, label in test if label not in left_out],
        [text for text, label in test if label in left_out],
        [example.text for example in read_examples(DATA / "sst2" / "dev.tsv")],
    ]
    inside, *others = (np.array([p.familiarity for p in classify.batch(g)]) for g in groups)
    return [
        share
        for least in (0.05, np.quantile(inside, 0.05))
        for share in ((inside >= least).mean(), *((other < least).mean() for other in others))
    ]


def long_messages(make):
    """For each length: accuracy, the share kept in scope, and accuracy when cut at the limit."""
    rows = [(e.text, e.label) for e in read_examples(CASES / "routing-train.csv", labelled=True)]
    classify, _ = make(rows)
    messages = list(read_examples(CASES / "routing-long.csv", labelled=True))
    for name, part in (("80", messages[:50]), ("320", messages[50:])):
        whole, cut = (classify.batch((e.text for e in part), windows=on) for on in (True, False))
        columns = [
            (a.label == e.label, not a.out_of_scope, b.label == e.label)
            for a, b, e in zip(whole, cut, part, strict=True)
        ]
        yield name, *percents(columns)


def seconds_beyond_embedding(model, output, train):
    """BANKING77 has 77 labels, so each is cut in two."""
    rows = [(text, f"{label} {at % 2}") for at, (text, label) in enumerate(draw(train, 20, 0))]
    marks = []
    edgebert.fit(model, output, data=rows[:1500], progress=lambda _: marks.append(now()))
    return now() - marks[-1]


def now():
    return np.array([time.perf_counter(), time.process_time()])


def percents(runs):
    return [f"{100 * mean:.1f}" for mean in np.mean(runs, axis=0)]


def main(output):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", action="store_true", help="also `train`, for 3 minutes a run")
    parser.add_argument("--topics", action="store_true", help="only the table of SQuAD's topics")
    options, model = parser.parse_args(), converted("minilm")
    with_train = options.train
    train, test = banking("train"), banking("test")

    def fitted(rows, **options):
        tell(f"Fitting {len(rows)} rows")
        report = edgebert.fit(model, output, data=rows, **options)
        return edgebert.Classifier(output), report

    def trained(rows, **options):
        data = [{"text": text, "label": label} for text, label in rows]
        report = edgebert.train(model, output, data=data, minutes=3, progress=tell, **options)
        return edgebert.Classifier(output), report

    print(machine("numpy"), end="\n\n")
    makers = {"fit": (fitted, (5, 10), DRAWS)}
    on_topics(makers | ({"train": (trained, (10,), DRAWS[:1])} if with_train else {}))
    if options.topics:
        return
    wall, cpu = seconds_beyond_embedding(model, output, train)
    print(f"1,500 rows of 150 labels, beyond embedding: {wall:.1f} s, {cpu:.1f} s of CPU\n")
    runs = {n: [accuracy(fitted, draw(train, n, seed), test) for seed in DRAWS] for n in (5, 10)}
    runs["all"] = [accuracy(fitted, train, test)]
    if with_train:
        for name, make in {"": trained, " --held-out 0": partial(trained, held_out=0)}.items():
            runs[f"10, train{name}"] = [accuracy(make, draw(train, 10, s), test) for s in DRAWS]
    print_table(
        ("Examples a label", "Accuracy", "Cross-validated", "Calibration error"),
        [(count, *percents(found)) for count, found in runs.items()],
    )
    runs = {
        "fit": [refusals(fitted, train, test, seed) for seed in DRAWS],
        "fit --out-of-scope": [refusals(fitted, train, test, seed, True) for seed in DRAWS],
        **({"train": [refusals(trained, train, test, 0)]} if with_train else {}),
    }
    columns = ("kept", "left-out intents refused", "SST-2 refused")
    print_table(
        ("", *(f"{at}: {name}" for at in ("Default", "At 95%") for name in columns)),
        [(name, *percents(found)) for name, found in runs.items()],
    )
    makers = {"fit": fitted, **({"train": trained} if with_train else {})}
    print_table(
        ("", "Words", "Accuracy", "Kept in scope", "Accuracy with windows=False"),
        [(name, *row) for name, make in makers.items() for row in long_messages(make)],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "classifier.ebert")
