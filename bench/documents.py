"""Entities, answers and search on plain text and long documents.

python -m bench.documents [TABLE ...] [--split dev|test] [--limit N]
"""

import argparse
from itertools import islice

import numpy as np

import edgebert
from bench.common import DATA, converted, machine, print_table, spread
from bench.tasks import MINILM, SQUAD
from bench.tasks import converted as task_model
from edgebert_converters.data import ReadOptions, read_examples, read_questions
from edgebert_converters.scoring import metrics
from edgebert_converters.scoring.plain_text import placed_spans, plain_text
from edgebert_runtime.text.tags import spans

SETS = ("conll2003", "uner_ewt")
LONG, FEW_SENTENCES = 40, 1000  # a document's sentences; those that `pitfalls` reads
STOPS = (".", "!", "?", '."')
NOTES, PARAGRAPHS_A_NOTE = 100, 5


def tagged(name, options):
    path = DATA / name / f"{options.split}.conll"
    return list(islice(read_examples(path, labelled=True), options.limit))


def documents(examples, size, gap=" "):
    """Each `size` sentences as one text, with its words' places and its entities.

    With no `gap`, a space follows a stop, and a line break any other end.
    """
    for first in range(0, len(examples), size):
        text, words, gold = "", [], []
        for example in examples[first : first + size]:
            sentence, places = plain_text(example)
            text += (gap or (" " if text.endswith(STOPS) else "\n")) if text else ""
            places = [(len(text) + start, len(text) + end) for start, end in places]
            text += sentence
            words += places
            gold += placed_spans(example.tags, places)
        yield text, words, gold


def f1(gold, found):
    """Types that the data never marks, such as MISC in Universal NER, are left out."""
    marked = {label for row in gold for label, _, _ in row}
    kept = [[span for span in row if span[0] in marked] for row in found]
    return f"{100 * metrics.entity_scores(gold, kept)['f1']:.1f}"


def text_f1(tag, texts, change=str, **keywords):
    plain, _, gold = zip(*texts, strict=True)
    found = tag.batch(map(change, plain), **keywords)
    return f1(gold, [[(e.label, e.start, e.end) for e in row] for row in found])


def entities(options):
    def column(tag, examples):
        split = tag.tag_words([example.words for example in examples])
        return {
            "Split words": f1([spans(e.tags) for e in examples], list(map(spans, split))),
            "Sentences": text_f1(tag, documents(examples, 1)),
            "Documents, by line breaks": text_f1(tag, documents(examples, LONG, "\n")),
            "Documents, by spaces": text_f1(tag, documents(examples, LONG)),
            "By spaces only after a stop": text_f1(tag, documents(examples, LONG, None)),
        }

    show_f1(column, options)


def pitfalls(options):
    def column(tag, examples):
        few = examples[:FEW_SENTENCES]
        return {
            "Documents, by spaces": text_f1(tag, documents(few, LONG)),
            "The same, in windows": text_f1(tag, documents(few, LONG), unit="window"),
        }

    show_f1(column, options)


def show_f1(column, options):
    tag = edgebert.Tagger(converted("ner"))
    columns = [column(tag, tagged(name, options)) for name in SETS]
    print_table(["Entity F1", *SETS], [[row, *(c[row] for c in columns)] for row in columns[0]])


def answers(options):
    path = DATA.parent / "cases" / "squad-long.jsonl"
    examples = spread(read_questions(path, ReadOptions()), options.limit)
    found = task_model(SQUAD).batch([e.text for e in examples], [e.pair for e in examples])
    gold = [[answer.text for answer in example.answers] for example in examples]
    scores = metrics.answer_scores(gold, [answer.text for answer in found])
    row = [len(gold), round(len(gold) * scores["exact_match"]), f"{100 * scores['f1']:.1f}"]
    print_table(["Questions on long contexts", "Exactly right", "F1"], [row])


def notes(options):
    """Notes of SQuAD paragraphs from different articles, and a question on each paragraph."""
    questions = {}
    for example in read_questions(DATA / "squad/dev.json", ReadOptions()):
        questions.setdefault(example.pair, example.text)
    half = list(questions)[options.split == "test" :: 2]
    count = options.limit or NOTES
    chosen = spread(half, count * PARAGRAPHS_A_NOTE)
    asked = [(questions[paragraph], at % count) for at, paragraph in enumerate(chosen)]
    return [chosen[first::count] for first in range(count)], asked


def search(options):
    embed, rerank = task_model(MINILM), edgebert.Reranker(converted("student"))
    paragraphs, asked = notes(options)

    def first(corpus, questions, **keywords):
        queries, right = zip(*questions, strict=True)
        best = [match.index for (match,) in corpus.batch(queries, top_k=1, **keywords)]
        return [len(queries), f"{np.equal(best, right).mean():.0%}"]

    texts = ["\n\n".join(note) for note in paragraphs]
    passages = edgebert.Corpus(embed, texts)
    unbroken = edgebert.Corpus(embed, map(" ".join, paragraphs))
    few = spread(asked, len(asked) // 10)
    rows = [
        ["Whole notes", *first(edgebert.Corpus(embed, texts, windows=False), asked)],
        ["Passages", *first(passages, asked)],
        ["Passages, no paragraph breaks", *first(unbroken, asked)],
        ["Passages", *first(passages, few)],
        ["Passages, reranked", *first(passages, few, rerank=rerank)],
    ]
    words = np.mean([len(text.split()) for text in texts])
    print_table([f"{len(texts)} notes of {words:.0f} words", "Questions", "Right note first"], rows)


TABLES = {table.__name__: table for table in (entities, pitfalls, answers, search)}


def parsed(parser, tables):
    """The options of a script that prints some of its `tables`, once the machine is printed."""
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"default: {', '.join(tables)}")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, metavar="N", help="sentences, questions or notes")
    options = parser.parse_args()
    if unknown := set(options.tables) - tables.keys():
        parser.error(f"there is no table {min(unknown)}")
    print(machine("numpy"), end="\n\n")
    return options


def main():
    options = parsed(argparse.ArgumentParser(description=__doc__), TABLES)
    for name in options.tables or TABLES:
        TABLES[name](options)


if __name__ == "__main__":
    main()
