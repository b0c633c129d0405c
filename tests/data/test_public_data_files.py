import pytest

from edgebert_converters.data import read_examples
from edgebert_runtime.text.tags import spans
from resources import shared_data

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("sst2/train.tsv", 6920),
        ("sst2/dev.tsv", 872),
        ("sst2/test.tsv", 1821),
        ("sst2/train_phrases.tsv", 67349),
        ("mrpc/train.tsv", 3668),
        ("mrpc/dev.tsv", 408),
        ("mrpc/test.tsv", 1725),
        ("stsb/dev.tsv", 1500),
        ("stsb/test.tsv", 1379),
        ("rerank/wikiqa_test.tsv", 6165),
    ],
)
def test_unquoted_tables_keep_every_character(name, count):
    path = shared_data(name)
    lines = [
        "\t".join(cell for cell in (each.text, each.pair, each.label) if cell is not None)
        for each in read_examples(path, labelled=True)
    ]
    assert len(lines) == count
    assert lines == path.read_text("utf-8").split("\n")[1:-1]


@pytest.mark.parametrize(("name", "count", "broken"), [("train", 10003, 10), ("test", 3080, 3)])
def test_banking77(name, count, broken):
    examples = list(read_examples(shared_data(f"banking77/{name}.csv"), labelled=True))
    assert len(examples) == count
    assert len({example.label for example in examples}) == 77
    assert sum("\n" in example.text for example in examples) == broken


@pytest.mark.parametrize(
    ("name", "sentences", "words", "entities"),
    [
        ("conll2003/train", 14041, 203621, 23499),
        ("conll2003/dev", 3250, 51362, 5942),
        ("conll2003/test", 3453, 46435, 5648),
        ("wnut17/train", 3394, 62730, 1975),
        ("wnut17/dev", 1009, 15733, 836),
        ("wnut17/test", 1287, 23394, 1079),
        ("uner_ewt/dev", 2001, 25149, 966),
        ("uner_ewt/test", 2077, 25097, 1088),
    ],
)
def test_entity_files(name, sentences, words, entities):
    examples = list(read_examples(shared_data(f"{name}.conll"), labelled=True))
    assert len(examples) == sentences
    assert sum(len(example.words) for example in examples) == words
    assert sum(len(spans(example.tags)) for example in examples) == entities


@pytest.mark.parametrize(("name", "count"), [("udhr.txt", 3454), ("xquad_contexts.txt", 576)])
def test_plain_text(name, count):
    assert sum(1 for _ in read_examples(shared_data(f"text/{name}"))) == count


@pytest.mark.parametrize(
    ("name", "questions", "answers"), [("dev", 10570, 34726), ("xquad.en", 1190, 1190)]
)
def test_squad(name, questions, answers):
    examples = list(read_examples(shared_data(f"squad/{name}.json")))
    placed = [e.pair.startswith(text, start) for e in examples for text, start in e.answers]
    assert (len(examples), len(placed), sum(placed)) == (questions, answers, answers)
