"""Real checkpoints. The benchmark measures them on whole data sets; these are the quick checks."""

import unicodedata
from itertools import islice

import numpy as np
import pytest
import transformers

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.data import read_examples
from edgebert_converters.packaging import engine_for, package
from edgebert_converters.scoring.agreement import cosines
from edgebert_converters.tasks import evaluate
from edgebert_converters.verify.samples import encode
from edgebert_runtime.format.head import Normalize, Pool
from edgebert_runtime.tasks.tagging.redaction import redacted
from resources import hub_folder, shared_data

pytestmark = pytest.mark.slow

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NER = "dslim/bert-base-NER"
ALBERT = "albert/albert-base-v2"
SHORT_TEXTS = [text for text in sample_texts() if len(text) < 50][:120]


def converted(name, folder):
    """Verified on short texts, which keeps the tests quick."""
    edgebert.convert(hub_folder(name, weights=True), folder / "model.ebert", data=SHORT_TEXTS)
    return folder / "model.ebert"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (SST2, "AutoModelForSequenceClassification"),
        (NER, "AutoModelForTokenClassification"),
        (ALBERT, "AutoModel"),
        ("cross-encoder/ms-marco-MiniLM-L6-v2", "AutoModelForSequenceClassification"),
    ],
)
def test_float_matches_transformers(name, kind):
    folder = hub_folder(name, weights=True)
    checkpoint = load_checkpoint(str(folder))
    reference = getattr(transformers, kind).from_pretrained(folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert all('task="fill-mask"' in x or 'task="reranking"' in x for x in checkpoint.notes)
    run = engine_for(checkpoint.network).run
    for text, pair in [("José loved São Paulo!", None), ("Who wrote Emma?", "Jane Austen did.")]:
        theirs = tokenizer(text, pair, return_token_type_ids=True)
        expected = tiny.torch_output(reference, theirs["input_ids"], theirs["token_type_ids"])
        (output,) = run([encode(checkpoint.tokenizer, text, pair, 512)])
        np.testing.assert_allclose(output, expected, atol=1e-3, rtol=0)


def test_files_that_disagree_are_settled_as_their_own_library_does():
    folder = hub_folder("sentence-transformers/all-MiniLM-L6-v2", weights=True)
    checkpoint = load_checkpoint(str(folder))
    spec = checkpoint.network.spec
    assert spec.max_length == 256
    assert checkpoint.origin["max_length_from"] == "sentence_bert_config.json"
    assert checkpoint.tokenizer.description["lowercase"]
    assert spec.head.steps == (Pool("mean"), Normalize())


def test_albert_is_small_and_keeps_its_single_words(tmp_path):
    path = converted(ALBERT, tmp_path)
    exact = load_checkpoint(str(hub_folder(ALBERT, weights=True)))
    assert path.stat().st_size <= 17e6
    assert edgebert.load(path).info["report"]["agreement"] >= 0.99
    words = ["shipping", "upgrade", "checkout", "refund"]
    file = package(exact.network, exact.tokenizer, {})
    sides = (np.array(edgebert.Embedder(model).batch(words)) for model in (file, path))
    assert cosines(*sides).min() > 0.98


@pytest.fixture(scope="module")
def tag(tmp_path_factory):
    path = converted(NER, tmp_path_factory.mktemp("ner"))
    assert path.stat().st_size <= 111e6
    return edgebert.Tagger(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wojciechowski flew to Ouagadougou.", "[PER] flew to [LOC]."),
        ("Jean-Luc Moreau met Mary Lloyd-Baker and Ban Ji-woo.", "[PER] met [PER] and [PER]."),
        ("S. Watkin told O'Brien about the U.N. vote.", "[PER] told [PER] about the [ORG] vote."),
        ("Ada's Paris/Berlin train is late.", "[PER]'s [LOC]/[LOC] train is late."),
        ("Zoe\u0308 Kowalczyk left.", "[PER] left."),
        ("Paris\nLondon\nBerlin", "[LOC]\n[LOC]\n[LOC]"),
        ("I spoke with Angela\nMerkel today.", "I spoke with [PER]\n today."),
    ],
)  # fmt: skip
def test_ner_finds_whole_entities(tag, text, expected):
    assert redacted(text, tag(text)) == expected


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_ner_offsets_survive_emoji_and_accents(tag, form):
    text = unicodedata.normalize(form, "🙂🙂 José lives in São Paulo")
    place = tag(text)[-1]
    assert place.text == text[place.start : place.end] == unicodedata.normalize(form, "São Paulo")
    assert (place.start_utf16, place.end_utf16) == (place.start + 2, len(text) + 2)


def test_ner_reads_past_its_length_limit(tag):
    text = "The weather was mild and the shops were open. " * 55 + "The note was from Ada Lovelace."
    assert len(tag.tokenizer.ids(text)) > tag.max_length
    assert [entity.text for entity in tag(text)] == ["Ada Lovelace"]


def test_ner_scores_well_on_conll(tag):
    examples = islice(read_examples(shared_data("conll2003/dev.conll"), labelled=True), 40)
    scores = evaluate(tag, examples)
    assert min(scores["f1"], scores["raw_text_f1"]) > 0.9
