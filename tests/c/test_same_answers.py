"""Python and C on the same awkward texts. shadow.py compares the answers of each call."""

import functools
import json

import numpy as np
import pytest
import shadow
import subjects

import edgebert
from edgebert_runtime.text.windows import PART_CHARACTERS
from resources import hub_folder, shared_data

SMALL = ["wordpiece", "unigram", "bpe"]
PUBLISHED = ["dslim/bert-base-NER", "FacebookAI/roberta-base"]
pytestmark = pytest.mark.usefixtures("c_library")


@functools.cache
def tokenizer(name):
    if name in SMALL:
        return dict(subjects.small_tokenizers())[name]
    return edgebert.Tokenizer.from_pretrained(hub_folder(name))


def load(name, head, left=False):
    return edgebert.load(
        subjects.random_file(tokenizer(name).truncating(left=left), head), threads=1
    )


def texts(count, seed=0, most=40):
    random = np.random.default_rng(seed)
    return [subjects.random_text(random, most) for _ in range(count)]


def test_a_difference_from_python_fails_the_test(monkeypatch):
    tag, before = load("wordpiece", "tagger"), shadow.compared["redact"]
    assert tag.redact("call 555-0101").endswith("[PHONE]")
    assert shadow.compared["redact"] == before + 1
    monkeypatch.setattr("edgebert_runtime.text.identifiers._FEWEST_DIGITS", 99)
    with pytest.raises(AssertionError, match="555-0101"):
        tag.redact("call 555-0101")


@pytest.mark.parametrize("name", SMALL + PUBLISHED)
def test_entities_and_redactions(name):
    tag, labels = load(name, "tagger"), set()
    for seed, options in enumerate(
        [{}, {"unit": "paragraph", "threshold": 0.2}, {"unit": "window", "recase": False}]
    ):
        assert any(tag.batch(texts(60, seed), **options))
        labels |= {
            one.label for found in tag.redactions(texts(60, seed), **options) for one in found
        }
    assert len(labels) > 10
    for seed, wanted in enumerate([["PER"], ["CARD", "IBAN", "DATE"], ["PHONE", "ADDRESS", "LOC"]]):
        tag.redactions(texts(25, seed + 9), labels=wanted, threshold=(0, 0.01, 1)[seed])
    assert all(load(name, "parts of speech").batch(["Go!", *(f"a {x}" for x in texts(30))]))


@pytest.mark.parametrize("name", ["wordpiece", PUBLISHED[0]])
def test_conversations(name):
    tag = load(name, "tagger")
    for seed in range(12):
        redactor = edgebert.Redactor(tag, {"[OLD_3]": "Ada Lovelace", "[PER_7]": "ada"})
        for text in texts(5, seed, 25):
            redactor.restore(redactor.redact(text).lower() + text)
        edgebert.Redactor(tag, redactor.mapping, labels=["PER", "SECRET"]).redact(text)
    assert len(redactor.mapping) > 5


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("name", SMALL)
def test_labels_rankings_and_vectors(name, left):
    some, others = texts(25), texts(25, seed=1)
    found = {}
    for windows in (True, False):
        for head in ("classifier", "multi-label", "fitted", "setfit"):
            found[head, windows] = load(name, head, left).batch(some, windows=windows)
        load(name, "multi-label", left).batch(
            some, pairs=[None, *others[1:]], threshold=0.3, windows=windows
        )
        file = subjects.random_file(tokenizer(name).truncating(left=left), "classifier")
        edgebert.Reranker(file).batch(
            others[:3], [[f"{x} {n}" for n, x in enumerate(some)]] * 3, windows=windows
        )
        embed = load(name, "embedder", left)
        for options in (
            {},
            {"role": "query"},
            {"role": "document"},
            {"prompt_name": "passage"},
            {"prompt": "é"},
        ):
            embed.batch(some, windows=windows, **options)
    assert {one.start is None for one in found["fitted", True]} == {True, False}
    assert len({one.familiarity for one in found["classifier", True]}) > 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wordpiece", "bpe"])
def test_texts_of_several_parts(name):
    text = " ".join(texts(450))
    assert len(text) > 2 * PART_CHARACTERS
    for long in (text, "".join(text.split())[: PART_CHARACTERS + 500]):
        assert load(name, "tagger").redactions([long], unit="window" if name == "bpe" else None)
        for left in (False, True):
            assert load(name, "embedder", left)(long, role="query", windows=left).truncated != left
    assert load(name, "fitted")(text[:4000]).start is not None


@pytest.mark.slow
def test_real_personal_data_and_many_scripts():
    tag = load(PUBLISHED[0], "tagger")
    rows = shared_data("pii/dev.jsonl").read_text("utf-8").splitlines()
    prose = shared_data("text/udhr.txt").read_text("utf-8").splitlines()[::40]
    found = tag.redactions([json.loads(row)["text"] for row in rows] + prose)
    assert {one.label for entities in found for one in entities} > {
        "ADDRESS",
        "CARD",
        "IBAN",
        "IP",
    }
