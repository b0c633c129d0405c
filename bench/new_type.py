"""The figures for a new entity type: `python -m bench.new_type [TYPE ...]`."""

import argparse
import random
import tempfile
from pathlib import Path

import edgebert
from bench.common import DATA, MODELS, converted, machine, print_table, tell
from edgebert_converters.data import read_examples
from edgebert_converters.scoring.metrics import entity_scores
from edgebert_runtime.text.tags import spans

TYPES = ("product", "creative-work")
WITHOUT_THE_TYPE = 200


def examples_of(relative):
    return list(read_examples(DATA / relative, labelled=True))


def only(kind, tags):
    return [tag if tag[2:] == kind else "O" for tag in tags]


def training_rows(kind):
    """Tweets with only this type marked, as a user who adds one would mark them."""
    marked, others = [], []
    for example in examples_of("wnut17/train.conll"):
        tags = only(kind, example.tags)
        (others if set(tags) == {"O"} else marked).append({"tokens": example.words, "tags": tags})
    return marked + random.Random(0).sample(others, WITHOUT_THE_TYPE)


def f1(tagger, examples, kind=None):
    """Of one type, or else of all."""
    gold, found = [e.tags for e in examples], tagger.tag_words([e.words for e in examples])
    both = ([spans(only(kind, tags) if kind else tags) for tags in side] for side in (gold, found))
    return f"{100 * entity_scores(*both)['f1']:.1f}"


def main(output):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=TYPES, metavar="TYPE", help="of WNUT 17")
    kinds = parser.parse_args().types
    news, posts = examples_of("conll2003/test.conll"), examples_of("wnut17/test.conll")
    table = [("None", "", f1(edgebert.Tagger(converted("ner")), news), "")]
    for kind in kinds:
        rows = training_rows(kind)
        edgebert.train(MODELS["ner"], output, data=rows, progress=tell)
        with edgebert.Tagger(output) as tagger:
            scores = f1(tagger, news), f1(tagger, posts, kind)
        table.append((kind, len(rows) - WITHOUT_THE_TYPE, *scores))
    print(machine("torch"), end="\n\n")
    print_table(("Added", "Texts with it", "CoNLL F1", "Its own F1"), table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "tagger.ebert")
