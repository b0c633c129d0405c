"""Published ModernBERT weights. Converting ModernBERT-base takes too long for a test."""

import numpy as np
import pytest

import edgebert
import tiny
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import engine_for
from edgebert_converters.verify.samples import encode
from resources import hub_folder

pytestmark = pytest.mark.slow

BASE = "answerdotai/ModernBERT-base"
GRANITE = "ibm-granite/granite-embedding-small-english-r2"


@pytest.mark.parametrize(("name", "tokens"), [(BASE, 160), (GRANITE, 700)])
def test_float_matches_transformers_past_the_window(name, tokens):
    import torch
    import transformers

    folder = hub_folder(name, weights=True)
    checkpoint, text = load_checkpoint(str(folder)), "  Zoë 🙂\n\n" + " ".join(sample_texts()[:99])
    row = encode(checkpoint.tokenizer, text, None, tokens)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert row.ids == tokenizer(text, truncation=True, max_length=tokens)["input_ids"]
    assert (len(row.ids), checkpoint.network.spec.max_length) == (tokens, 8192)

    reference = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    expected = tiny.torch_output(reference, row.ids, row.type_ids)
    (found,) = engine_for(checkpoint.network).run([row])
    np.testing.assert_allclose(found, expected, atol=2e-3, rtol=0)


def test_granite_in_int8_gives_sentence_transformers_vectors(tmp_path):
    from sentence_transformers import SentenceTransformer

    folder = hub_folder(GRANITE, weights=True)
    short = [text for text in sample_texts() if len(text) < 50]
    report = edgebert.convert(folder, tmp_path / "model.ebert", data=short[:120])
    assert not report.raised
    texts = [*short[-3:], " ".join(sample_texts()[:60])]
    expected = SentenceTransformer(str(folder)).float().encode(texts, normalize_embeddings=True)
    found = [result.vector for result in edgebert.Embedder(tmp_path / "model.ebert").batch(texts)]
    assert ((expected * found).sum(axis=1) / np.linalg.norm(found, axis=1)).min() > 0.998
