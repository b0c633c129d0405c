from dataclasses import replace

import numpy as np
import pytest

import edgebert
from edgebert import InputError
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package
from edgebert_converters.sample_texts import sample_texts
from edgebert_runtime.format.spec import Head, Network
from edgebert_runtime.tasks.embedding import corpus as corpus_module

TEXT, TEXTS = "It was Ada.", sample_texts()[:40]
PROMPTS = {"query": "in the ", "document": "of "}
DENSE = {
    f"head.dense{index}.{part}": np.random.default_rng(index).normal(0, 0.2, shape).astype("f")
    for index, (width, size) in enumerate([(32, 16), (16, 8)])
    for part, shape in (("weight", (width, size)), ("bias", size))
}


@pytest.fixture(scope="module")
def embedder(tiny_checkpoint, tmp_path_factory):
    bare = load_checkpoint(str(tiny_checkpoint("bert", "bare")))

    def with_head(**settings):
        spec = replace(bare.network.spec, head=Head("embedding", **settings))
        network = Network(spec, {**bare.network.weights, **DENSE})
        path = tmp_path_factory.mktemp("embedder") / "model.ebert"
        package(network, bare.tokenizer, {}).write(path)
        return edgebert.Embedder(path)

    return with_head


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ("mean", lambda states, places: states.mean(axis=0)),
        ("first", lambda states, places: states[0]),
        ("last", lambda states, places: states[-1]),
        ("max", lambda states, places: states.max(axis=0)),
        ("mean_sqrt_len", lambda states, places: states.sum(axis=0) / np.sqrt(len(states))),
        ("weighted_mean", lambda states, places: np.average(states, 0, places)),
    ],
)
def test_pooling_after_a_default_prompt(embedder, original, pooling, pool, include_prompt):
    states, _ = original("bare", f"in the {TEXT}")
    counted = np.arange(0 if include_prompt else 3, len(states))
    embed = embedder(
        pooling=pooling, prompts=PROMPTS, default_prompt="query", include_prompt=include_prompt
    )
    np.testing.assert_allclose(embed(TEXT).vector, pool(states[counted], counted + 1), atol=1e-4)


def test_dense_layers_come_between_pooling_and_normalising(embedder, original):
    vector = original("bare", TEXT)[0].mean(axis=0)
    vector = np.tanh(vector @ DENSE["head.dense0.weight"] + DENSE["head.dense0.bias"])
    vector = vector @ DENSE["head.dense1.weight"] + DENSE["head.dense1.bias"]
    embed = embedder(dense=("tanh", None), normalize=True)
    np.testing.assert_allclose(embed(TEXT).vector, vector / np.linalg.norm(vector), atol=1e-4)
    assert embed.batch([TEXT, "a", TEXT])[2].vector == pytest.approx(embed(TEXT).vector, abs=1e-6)


def test_a_prompt_is_given_by_text_or_by_name(embedder):
    embed, plain = embedder(prompts=PROMPTS, default_prompt="query"), embedder()
    for options, start in [({"prompt_name": "document"}, "of "), ({"prompt": "a "}, "a ")]:
        np.testing.assert_array_equal(embed(TEXT, **options), plain(start + TEXT))
    np.testing.assert_array_equal(embed(TEXT, prompt=""), plain(TEXT))
    for options, message in [
        ({"prompt_name": "other"}, "'document', 'query'"),
        ({"prompt": "a", "prompt_name": "query"}, "not both"),
        ({"prompt": "a " * 46}, "fills all 48"),
    ]:
        with pytest.raises(InputError, match=message):
            embed(TEXT, **options)


def test_search_ranks_by_cosine_with_each_sides_prompt(embedder, monkeypatch):
    monkeypatch.setattr(corpus_module, "_TEXTS_AT_ONCE", 7)
    embed = embedder(prompts=PROMPTS)
    embedded, query = embed.batch(TEXTS, prompt="of "), embed(TEXT, prompt="in the ").vector
    cosines = np.array(embedded) @ query / np.linalg.norm(embedded, axis=1) / np.linalg.norm(query)
    best = np.argsort(-cosines)[:5]

    corpus = edgebert.Corpus(embed, iter(TEXTS))
    found = corpus.search(TEXT, top_k=5)

    assert [(m.index, m.text, m.truncated) for m in found] == [
        (at, TEXTS[at], embedded[at].truncated) for at in best
    ]
    assert [match.score for match in found] == pytest.approx(cosines[best], abs=1e-5)
    assert len(corpus.search(TEXT, top_k=99)) == len(corpus) == 40
    assert edgebert.Corpus(embed, []).search(TEXT) == []
    restored = edgebert.Corpus(embed, TEXTS, vectors=corpus.vectors[::-1])
    assert restored.search(TEXT)[0].index == 39 - best[0]
    with pytest.raises(InputError, match=r"\(39, 32\)"):
        edgebert.Corpus(embed, TEXTS[1:], vectors=corpus.vectors)
