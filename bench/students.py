"""Train the students of docs/benchmarks.md, and score them on test sets that they never saw.

    python -m bench.students [ROW ...] [--minutes M]

Each finished row is kept under build/bench/students, and an interrupted one resumes.
"""

import argparse
import json
import statistics
from functools import partial

import edgebert
from bench import common
from bench.common import DATA, MODELS, WORK
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.data import read_examples
from edgebert_converters.packaging import engine_for
from edgebert_converters.scoring.metrics import entity_scores
from edgebert_converters.scoring.plain_text import plain_text
from edgebert_converters.tasks import evaluate
from edgebert_converters.verify.samples import encode
from edgebert_runtime.text.sentences import sentences
from edgebert_runtime.text.tags import spans

FOLDER = WORK / "students"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SST2 = ("distill", MODELS["sst2"], "sst2/train_phrases.tsv", "sst2/dev.tsv", "accuracy")
NER = ("distill", MODELS["ner"], "conll2003/train.conll", "conll2003/test.conll", "f1")
# The command, its source, the training file, the test file, the metric, and further flags.
ROWS = {
    "ner": NER,
    "sst2": SST2,
    "sst2-narrow": (*SST2, "--feed-forward-size", 896),
    "sst2-smallest": (*SST2, "--layers", 3, "--vocab-size", 9000, "--max-length", 128),
    "banking77": ("train", MINILM, "banking77/train.csv", "banking77/test.csv", "accuracy"),
    "mrpc": ("train", MODELS["albert"], "mrpc/train.tsv", "mrpc/dev.tsv", "accuracy"),
}
TEXTS_TIMED = 100
# The NER student also reads so many sentences of each, without their labels.
UNLABELLED = {"uner_ewt/dev.conll": None, "squad/dev.json": 2800}
UNSEEN = ("uner_ewt/test.conll", "wnut17/test.conll")


def examples_of(relative):
    return list(read_examples(DATA / relative, labelled=True))


def sentences_in(name):
    if not name.startswith("squad"):
        return [plain_text(example)[0] for example in examples_of(name)]
    contexts = dict.fromkeys(example.pair for example in read_examples(DATA / name))
    return [text[start:end] for text in contexts for start, end in sentences(text)]


def with_unlabelled(data, path):
    rows = [{"tokens": example.words, "tags": example.tags} for example in examples_of(data)]
    for name, count in UNLABELLED.items():
        rows += [{"text": text} for text in common.spread(sentences_in(name), count)]
    path.write_text("\n".join(map(json.dumps, rows)))


def float_runner(source):
    """From text to logits in float on ONNX Runtime, on one thread."""
    checkpoint = load_checkpoint(str(source))
    run, limit = engine_for(checkpoint.network, 1).run, checkpoint.network.spec.max_length
    return lambda text, pair=None: run([encode(checkpoint.tokenizer, text, pair, limit)])[0]


def float_accuracy(runner, examples):
    """For test files whose labels are the model's ids."""
    return statistics.mean(int(runner(e.text, e.pair).argmax()) == int(e.label) for e in examples)


def median_milliseconds(runners, examples):
    texts = [example.text for example in examples[:: len(examples) // TEXTS_TIMED]]
    _, times = common.interleave(runners, texts)
    return {name: statistics.median(taken) for name, taken in times.items()}


def f1_elsewhere(tagger):
    """On web text. That set has no MISC type, so MISC is not counted against the model."""
    examples = examples_of("uner_ewt/test.conll")
    tagged = tagger.tag_words([example.words for example in examples])
    found = [[span for span in spans(tags) if span[0] != "MISC"] for tags in tagged]
    return entity_scores([spans(example.tags) for example in examples], found)["f1"]


def agreement_on(data, student):
    """F1 against the int8 teacher's entities, on plain text."""

    def entities(model):
        found = model.batch(sentences_in(data))
        return [[(one.label, one.start, one.end) for one in row] for row in found]

    teacher = common.remembered(
        FOLDER / f"teacher on {data.replace('/', ' ')}.json",
        lambda: entities(edgebert.load(common.converted("ner"))),
    )
    return entity_scores([list(map(tuple, row)) for row in teacher], entities(student))["f1"]


def trained(name, row, minutes):
    """The model's file, and what its run measured."""
    command, source, data, _, _, *flags = row
    file = FOLDER / f"{name}-{minutes:g}min.ebert"

    def train():
        if command == "distill":  # a poor student belongs in the table too
            flags.extend(["--min-agreement", 0])
        if name == "mrpc":  # to compare its int8 form with float
            flags.extend(["--save-checkpoint", file.with_suffix("")])
        path = DATA / data
        if name == "ner":
            path = common.built(FOLDER / f"{name}.jsonl", partial(with_unlabelled, data))
        arguments = [command, source, "--data", path, "-o", file, "--minutes", minutes]
        output, seconds, megabytes = common.run_measured(
            "-m", "edgebert", *arguments, *flags, "--json"
        )
        machine = common.machine("torch", "onnxruntime")
        return {**json.loads(output), "seconds": seconds, "peak_mb": megabytes, "machine": machine}

    return file, common.remembered(file.with_suffix(".run.json"), train)


def measured(name, row, minutes):
    file, run = trained(name, row, minutes)
    command, source, _, test, metric, *_ = row

    def measure():
        examples, model = examples_of(test), edgebert.load(file, threads=1)
        scores = evaluate(model, examples)
        found = {"score": scores[metric]}
        if command == "distill":
            runners = {"student": model, "teacher": float_runner(source)}
            found["milliseconds"] = median_milliseconds(runners, examples)
        if name == "ner":
            found |= {"elsewhere": f1_elsewhere(model), "plain text": scores["raw_text_f1"]}
            found["unseen"] = {data: agreement_on(data, model) for data in UNSEEN}
        if name == "mrpc":
            found["float"] = float_accuracy(float_runner(file.with_suffix("")), examples)
        return found

    return {**run, **common.remembered(file.with_suffix(".scores.json"), measure)}


def table_row(name, found):
    metric, speed = ROWS[name][4], "-"
    quality = f"{metric} {100 * found['score']:.1f}"
    for kind in found.keys() & {"float", "plain text"}:
        quality += f" ({kind} {100 * found[kind]:.1f})"
    if times := found.get("milliseconds"):
        speed = f"{times['teacher'] / times['student']:.1f} times ({times['student']:.1f} ms)"
    size, effort = f"{found['size_bytes'] / 1e6:.1f} MB", f"{found['seconds'] / 60:.1f}"
    return (
        name,
        quality,
        size,
        speed,
        effort,
        f"{found['epochs']:.1f}",
        f"{found['peak_mb']:.0f} MB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default: all"
    )
    parser.add_argument("--minutes", type=float, default=30, help="for each run; 60 without bf16")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"unknown rows: {', '.join(unknown)}")

    results = {name: measured(name, ROWS[name], options.minutes) for name in options.rows or ROWS}
    print(*{found["machine"] for found in results.values()}, "", sep="\n")
    header = ("Row", "Quality", "Size", "Speed", "Minutes", "Epochs", "Peak memory")
    common.print_table(header, [table_row(*both) for both in results.items()])
    if found := results.get("ner"):
        teacher = common.remembered(
            FOLDER / "ner-teacher.json",
            lambda: f1_elsewhere(edgebert.load(common.converted("ner"))),
        )
        print(f"ner: F1 on uner_ewt {found['elsewhere']:.1%}, and the teacher's {teacher:.1%}")
        for data, share in found["unseen"].items():
            print(f"ner: agreement with the teacher on {data}, {share:.1%}")


if __name__ == "__main__":
    main()
