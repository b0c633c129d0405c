"""Real checkpoints. The benchmark measures them on whole data sets; these are the quick checks."""

import numpy as np
import pytest
import transformers

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import engine_for, package
from edgebert_converters.passes import sensitivity
from edgebert_converters.scoring.agreement import cosines
from edgebert_converters.verify.samples import encode
from edgebert_runtime.format.head import Normalize, Pool
from resources import hub_folder

pytestmark = pytest.mark.slow

SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
NER = "dslim/bert-base-NER"
ALBERT = "albert/albert-base-v2"
SHORT_TEXTS = [text for text in sample_texts() if len(text) < 50][:120]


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


def test_albert_is_small_and_keeps_its_single_words(tmp_path, monkeypatch):
    """Short texts keep the test quick, as does leaving out the plans that are known to fail."""
    monkeypatch.setattr(sensitivity, "_LADDER", sensitivity._LADDER[-2:])
    path = tmp_path / "albert.ebert"
    edgebert.convert(hub_folder(ALBERT, weights=True), path, data=SHORT_TEXTS)
    exact = load_checkpoint(str(hub_folder(ALBERT, weights=True)))
    assert path.stat().st_size <= 17e6
    assert edgebert.load(path).info["report"]["agreement"] >= 0.99
    words = ["shipping", "upgrade", "checkout", "refund"]
    file = package(exact.network, exact.tokenizer, {})
    sides = (np.array(edgebert.Embedder(model).batch(words)) for model in (file, path))
    assert cosines(*sides).min() > 0.98
