import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgebert
import tiny
from edgebert import InputError
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package
from edgebert_runtime.format.spec import Network
from edgebert_runtime.tasks.embedding import corpus as corpus_module
from edgebert_runtime.text.passages import passages
from strategies import any_text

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
        spec = replace(bare.network.spec, head=tiny.head("embedding", **settings))
        network = Network(spec, {**bare.network.weights, **(DENSE if "dense" in settings else {})})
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
    embedded = embed.batch(TEXTS, prompt="of ", windows=False)
    query = embed(TEXT, prompt="in the ").vector
    cosines = np.array(embedded) @ query / np.linalg.norm(embedded, axis=1) / np.linalg.norm(query)
    best = np.argsort(-cosines)[:5]

    corpus = edgebert.Corpus(embed, iter(TEXTS), windows=False)
    found = corpus.search(TEXT, top_k=5)

    assert [(m.index, m.text, m.truncated) for m in found] == [
        (at, TEXTS[at], embedded[at].truncated) for at in best
    ]
    assert [match.score for match in found] == pytest.approx(cosines[best], abs=1e-5)
    assert len(corpus.search(TEXT, top_k=99)) == len(corpus) == 40
    assert edgebert.Corpus(embed, []).search(TEXT) == []
    restored = edgebert.Corpus(embed, TEXTS, vectors=corpus.vectors[::-1], windows=False)
    assert restored.search(TEXT)[0].index == 39 - best[0]
    with pytest.raises(InputError, match=r"\(39, 32\)"):
        edgebert.Corpus(embed, TEXTS[1:], vectors=corpus.vectors, windows=False)


@pytest.fixture(scope="module")
def tokenizer(embedder):
    return embedder().tokenizer


NOTES = ["\n\n".join(TEXTS[first : first + 5]) for first in (0, 5, 10)] + ["", "of a " * 99]


def test_windows_find_a_passage_and_give_each_text_once(embedder):
    embed = embedder(prompts={"document": "of "})
    tail = "It was in the car that Ada had it, and it was not in Paris."
    notes = [*NOTES, f"🙂 {NOTES[0]} {'a ' * 30}\n\n{tail}\n"]
    corpus = edgebert.Corpus(embed, notes, windows=True)

    best, *others = corpus.search(tail, prompt="of ")

    assert (best.index, best.text[best.start : best.end]) == (5, tail)
    assert (best.score, best.start_utf16) == (pytest.approx(1), best.start + 1)
    assert sorted(match.index for match in others) == [0, 1, 2, 3, 4]
    cut = edgebert.Corpus(embed, notes, windows=False)
    assert (corpus.truncated_count, cut.truncated_count) == (0, 5)
    assert edgebert.Corpus(embed, [], windows=True).search(tail) == []

    restored = edgebert.Corpus(embed, notes, windows=True, vectors=corpus.vectors)
    found = [(m.index, m.start, m.end) for m in restored.search(tail, prompt="of ")]
    assert found == [(m.index, m.start, m.end) for m in (best, *others)]
    with pytest.raises(InputError, match="windows="):
        edgebert.Corpus(embed, notes, windows=False, vectors=corpus.vectors)


@settings(max_examples=60)
@given(text=any_text | st.sampled_from(NOTES), size=st.integers(1, 20))
def test_passages_leave_out_no_token(tokenizer, text, size):
    places = passages(tokenizer, text, size)
    assert places
    for start, end in tokenizer.pieces(text).offsets:
        if text[start:end].isalnum():
            assert any(left <= start and end <= right for left, right in places)


def test_passages_stay_where_saved_vectors_expect_them(tokenizer):
    text = "a\n\na a a a a.\n\na a a. A a a a a a. A a a.\n\n" + "a " * 20
    assert [text[start:end] for start, end in passages(tokenizer, text, 12)] == [
        "a\n\na a a a a.",
        "a a a. A a a a a a.",
        "A a a.",
        " ".join("a" * 12),
        " ".join("a" * 8),
    ]


def test_a_reranker_reads_the_passages_and_sets_the_order(embedder, task_file):
    corpus = edgebert.Corpus(embedder(), NOTES, windows=True)
    rerank, nearest = edgebert.Reranker(task_file("regression")), corpus.search(TEXT)
    order = rerank(TEXT, [match.text[match.start : match.end] for match in nearest], top_k=3)
    found = corpus.search(TEXT, top_k=3, rerank=rerank)
    assert [(m.index, m.start, m.score) for m in found] == [
        (nearest[m.index].index, nearest[m.index].start, m.score) for m in order
    ]
    with pytest.raises(InputError, match="must be a Reranker"):
        corpus.search(TEXT, rerank=True)


@pytest.mark.parametrize("similarity", ["cosine", "dot", "euclidean", "manhattan"])
def test_search_uses_the_similarity_that_the_checkpoint_states(tmp_path, similarity):
    from sentence_transformers import SimilarityFunction

    folder, path = tmp_path / "checkpoint", tmp_path / "model.ebert"
    tiny.save_checkpoint(folder, "bert", "bare")
    settings = json.dumps({"similarity_fn_name": similarity})
    (folder / "config_sentence_transformers.json").write_text(settings)
    checkpoint = load_checkpoint(str(folder))
    package(checkpoint.network, checkpoint.tokenizer, {}).write(path)
    embed = edgebert.Embedder(path)
    measure = SimilarityFunction.to_similarity_fn(similarity)
    texts = list(filter(embed.fits, TEXTS))
    (expected,) = measure(embed(TEXT).vector, np.array(embed.batch(texts))).tolist()

    corpus = edgebert.Corpus(embed, texts)

    for searched in (corpus, edgebert.Corpus(embed, texts, vectors=corpus.vectors)):
        scores = {match.index: match.score for match in searched.search(TEXT, top_k=99)}
        assert scores == pytest.approx(dict(enumerate(expected)), rel=1e-4)
    assert (embed.info["similarity"], embed.info["format_version"]) == (similarity, 1)


def test_a_match_without_offsets_spans_its_text():
    assert edgebert.Match(0, "Ada", 1.0, False) == edgebert.Match(0, "Ada", 1.0, False, 0, 3)
