"""Each task's int8 file beside its float original, on public data.

python -m bench.tasks [ROW ...] [--limit N]
"""

import argparse
from functools import partial

import numpy as np

import edgebert
from bench import task_originals as originals
from bench.common import DATA, WORK, built, machine, print_table, remembered, spread
from edgebert_converters.data import ReadOptions, read_examples, read_questions
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.agreement import cosines
from edgebert_converters.tasks import evaluate
from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.tasks.fill_mask.masks import hide_a_word

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"
SQUAD = "distilbert/distilbert-base-cased-distilled-squad"
MASKS = SENTENCE_PAIRS = 300


def converted(name, task=None):
    path = WORK / "tasks" / f"{name.split('/')[1]}-{task or 'default'}.ebert"
    return edgebert.load(built(path, partial(edgebert.convert, name, task=task)))


def found(model, count, measure, original, ours, remark=""):
    figures = [f"{100 * value:.2f}" for value in (original, ours)]
    return [count, measure, *figures, remark, len(model.info["report"]["raised"])]


def answering(name, limit):
    examples = spread(read_questions(DATA / "squad/dev.json", ReadOptions()), limit)
    pairs = [(example.text, example.pair) for example in examples]
    model = converted(name)
    theirs = originals.answers(name, pairs)
    ours = [answer.text for answer in model.batch(*zip(*pairs, strict=True))]
    gold = [[answer.text for answer in example.answers] for example in examples]
    before, after = (metrics.answer_scores(gold, side) for side in (theirs, ours))
    remark = (
        f"exact match {100 * before['exact_match']:.2f} and {100 * after['exact_match']:.2f}; "
        f"same answer {np.equal(theirs, ours).mean():.1%}"
    )
    return found(model, len(examples), "F1", before["f1"], after["f1"], remark)


def embedding(name, limit, prompt=None):
    examples = spread(read_examples(DATA / "stsb/test.tsv", labelled=True), limit)
    texts = [text for example in examples for text in (example.text, example.pair)]
    model = converted(name)
    theirs = unit_length(originals.vectors(name, texts, prompt))
    ours = unit_length(np.array(model.batch(texts, prompt=prompt)))
    gold = [float(example.label) for example in examples]
    spearman = [
        metrics.regression_scores(gold, (side[::2] * side[1::2]).sum(axis=1))["spearman"]
        for side in (theirs, ours)
    ]
    remark = f"mean cosine {cosines(theirs, ours).mean():.4f}"
    return found(model, len(examples), "Spearman", *spearman, remark)


def reranking(name, limit):
    groups = {}
    for example in read_examples(DATA / "rerank/wikiqa_test.tsv", labelled=True):
        groups.setdefault(example.text, []).append(example)
    judged = spread((rows for rows in groups.values() if any(e.label == "1" for e in rows)), limit)
    examples = [example for rows in judged for example in rows]
    model = converted(name, "reranking")
    scores = iter(originals.relevance(name, [(e.text, e.pair) for e in examples]))
    before = metrics.ranking_scores(
        [[example.label == "1" for example in rows] for rows in judged],
        [[next(scores) for _ in rows] for rows in judged],
    )
    after = evaluate(model, examples)
    remark = f"MAP {100 * before['map']:.2f} and {100 * after['map']:.2f}"
    return found(model, after["count"], "MRR", before["mrr"], after["mrr"], remark)


def fill_mask(name, limit):
    model = converted(name, "fill-mask")
    texts = dict.fromkeys(example.text for example in read_examples(DATA / "stsb/test.tsv"))
    tests = (hide_a_word(text, model.tokenizer, model.max_length) for text in texts)
    masked, hidden = zip(*spread(filter(None, tests), limit or MASKS), strict=True)
    theirs = np.array(originals.best_words(name, masked))
    ours = np.array([[s.id for s in mask.suggestions] for (mask,) in model.batch(masked, top_k=3)])
    remark = f"float's best word in our top 3: {(ours == theirs[:, None]).any(axis=1).mean():.1%}"
    accuracy = [np.equal(side, hidden).mean() for side in (theirs, ours[:, 0])]
    return found(model, len(masked), "Accuracy", *accuracy, remark)


def zero_shot(name, limit):
    examples = list(read_examples(DATA / "banking77/test.csv", labelled=True))
    labels = list(dict.fromkeys(example.label for example in examples))
    examples = spread(examples, limit)
    texts = [*(label.replace("_", " ") for label in labels), *(e.text for e in examples)]
    vectors = unit_length(originals.vectors(name, texts, None))
    nearest = (vectors[len(labels) :] @ vectors[: len(labels)].T).argmax(axis=1)
    before = np.equal(np.array(labels)[nearest], [example.label for example in examples]).mean()
    model = converted(name)
    after = evaluate(edgebert.ZeroShot(model), examples, labels=labels)["accuracy"]
    return found(model, len(examples), "Accuracy", before, after, f"{len(labels)} labels")


def zero_shot_by_nli(name, limit):
    examples = spread(read_examples(DATA / "sst2/dev.tsv", labelled=True), limit or SENTENCE_PAIRS)
    texts, labels = [example.text for example in examples], ["negative", "positive"]
    model = converted(name)
    theirs = originals.entailed_labels(name, texts, labels)
    ours = [one.label for one in edgebert.ZeroShot(model).batch(texts, labels)]
    gold = [labels[int(example.label)] for example in examples]
    accuracy = [np.equal(side, gold).mean() for side in (theirs, ours)]
    remark = f"same label {np.equal(theirs, ours).mean():.1%}"
    return found(model, len(examples), "Accuracy", *accuracy, remark)


def next_sentence(name, limit):
    contexts = dict.fromkeys(example.pair for example in read_examples(DATA / "squad/dev.json"))
    openings = [parts[:2] for text in contexts if len(parts := text.split(". ")) > 2]
    openings = spread(openings, limit or SENTENCE_PAIRS)
    # Every other pair takes its second sentence from half the data set away.
    gold = np.arange(len(openings)) % 2
    pairs = [
        (f"{first}.", f"{openings[at - gold[at] * (len(openings) // 2)][1]}.")
        for at, (first, _) in enumerate(openings)
    ]
    model = converted(name, "next-sentence")
    theirs = originals.next_sentence_logits(name, pairs).argmax(axis=1)
    firsts, seconds = zip(*pairs, strict=True)
    ours = np.array([one.logits for one in model.batch(firsts, pairs=seconds)]).argmax(axis=1)
    accuracy = [(side == gold).mean() for side in (theirs, ours)]
    return found(
        model, len(pairs), "Accuracy", *accuracy, f"same label {np.mean(theirs == ours):.1%}"
    )


ROWS = {
    "squad": (answering, SQUAD),
    "minilm": (embedding, MINILM),
    "mpnet": (embedding, "sentence-transformers/all-mpnet-base-v2"),
    "e5": (partial(embedding, prompt="query: "), "intfloat/e5-small-v2"),
    "multilingual": (embedding, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    "granite": (embedding, "ibm-granite/granite-embedding-small-english-r2"),
    "rerank": (reranking, "cross-encoder/ms-marco-MiniLM-L6-v2"),
    "mask-bert": (fill_mask, BERT),
    "mask-albert": (fill_mask, "albert/albert-base-v2"),
    "mask-roberta": (fill_mask, "FacebookAI/roberta-base"),
    "mask-xlm-roberta": (fill_mask, "FacebookAI/xlm-roberta-base"),
    "mask-modernbert": (fill_mask, "answerdotai/ModernBERT-base"),
    "zero-shot": (zero_shot, MINILM),
    "zero-shot-nli": (zero_shot_by_nli, "cross-encoder/nli-deberta-v3-xsmall"),
    "next-sentence": (next_sentence, BERT),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {', '.join(ROWS)}")
    parser.add_argument("--limit", type=int, metavar="N", help="examples a row, at even steps")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}")
    table = []
    for row in options.rows or ROWS:
        measure, name = ROWS[row]
        path = WORK / "tasks" / f"{row}-{options.limit or 'all'}.json"
        figures = remembered(path, partial(measure, name, options.limit))
        table.append([row, name.split("/")[1], *figures])
    print(machine("onnxruntime", "torch", "transformers", "sentence-transformers"), end="\n\n")
    print_table(
        [
            "Row",
            "Model",
            "Count",
            "Measure",
            "Float",
            "int8",
            "Also compared",
            "Matrices above int8",
        ],
        table,
    )


if __name__ == "__main__":
    main()
