"""Each integration, in its own framework."""

import pickle
import shutil
import socket
from dataclasses import replace

import chromadb
import numpy as np
import pandas
import pytest
import tldextract
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests import integration_tests, unit_tests
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NoOpNlpEngine
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import edgebert
import tiny
from edgebert import InputError, ModelFileError
from edgebert.integrations import chroma
from edgebert.integrations.chroma import EdgeBertEmbeddingFunction
from edgebert.integrations.langchain import EdgeBertEmbeddings
from edgebert.integrations.presidio import EdgeBertRecognizer
from edgebert.integrations.sklearn import TextEmbedder
from edgebert_converters.built_in import sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.packaging import package

TEXTS, QUERY = [text for text in sample_texts() if 20 < len(text) < 50][:8], "the old city"


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")
    # Presidio's check of an email address would fetch the list of domains.
    bundled = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    monkeypatch.setattr(tldextract, "extract", bundled)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_: pytest.fail(f"looked up {host}"))


@pytest.fixture(scope="module")
def searcher(tiny_checkpoint, tmp_path_factory):
    """An embedder's file, with a prompt for each side of a search, that ranks by dot product."""
    bare = load_checkpoint(str(tiny_checkpoint("bert", "bare")))
    head = tiny.head("embedding", prompts={"query": "in the ", "document": "of "}, similarity="dot")
    network = replace(bare.network, spec=replace(bare.network.spec, head=head))
    path = tmp_path_factory.mktemp("searcher") / "model.ebert"
    package(network, bare.tokenizer, {}).write(path)
    return path


class Standard:
    embeddings_class = EdgeBertEmbeddings

    @pytest.fixture(autouse=True)
    def _model_file(self, searcher):
        self.path = searcher

    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @property
    def embedding_model_params(self):
        return {"model": self.path}


class TestLangChainUnit(Standard, unit_tests.EmbeddingsUnitTests):
    pass


@pytest.mark.anyio
class TestLangChainIntegration(Standard, integration_tests.EmbeddingsIntegrationTests):
    pass


def test_langchain_gives_each_side_of_a_search_its_prompt(searcher):
    embed, embeddings = edgebert.Embedder(searcher), EdgeBertEmbeddings(searcher, threads=1)
    store = InMemoryVectorStore.from_texts(TEXTS, embeddings)
    found = {one.page_content: score for one, score in store.similarity_search_with_score(QUERY, 9)}
    vectors = embed.encode(
        [f"in the {QUERY}", *(f"of {text}" for text in TEXTS)], normalize_embeddings=True
    )
    assert [found[text] for text in TEXTS] == pytest.approx(vectors[1:] @ vectors[0], abs=1e-5)
    own = EdgeBertEmbeddings(searcher, query_prompt="a ", document_prompt="")
    assert own.embed_documents([f"a {QUERY}"]) == [own.embed_query(QUERY)]


def reopened(folder, **arguments):
    """A collection as a new process would find it."""
    chromadb.api.client.SharedSystemClient.clear_system_cache()
    chroma._load.cache_clear()
    client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
    if client.count_collections():
        return client.get_collection("notes", **arguments)
    return client.create_collection("notes", **arguments)


def test_a_chroma_collection_is_reopened_and_changed(searcher, exact_file, tmp_path, monkeypatch):
    path, folder = shutil.copy(searcher, tmp_path / "model.ebert"), tmp_path / "store"
    monkeypatch.chdir(tmp_path)
    function = EdgeBertEmbeddingFunction("model.ebert", query_prompt="a ", threads=1)
    reopened(folder, embedding_function=function).add(TEXTS[:6], documents=TEXTS[:6])

    monkeypatch.chdir(folder)
    notes = reopened(folder)
    notes.add(TEXTS[6:], documents=TEXTS[6:])
    notes.delete(TEXTS[:1])
    found = notes.query(query_texts=[QUERY], n_results=4)
    expected = edgebert.Corpus(edgebert.Embedder(path), TEXTS[1:]).search(QUERY, prompt="a ")[:4]
    assert found["documents"] == [[match.text for match in expected]]
    assert found["distances"][0] == pytest.approx([1 - one.score for one in expected], abs=1e-3)
    assert chroma._load.cache_info().misses == 1

    shutil.copy(exact_file("bare"), path)
    with pytest.raises(ModelFileError, match="no longer the file"):
        reopened(folder).query(query_texts=[QUERY])
    path.unlink()
    moved = EdgeBertEmbeddingFunction(searcher, query_prompt="a ")
    reopened(folder).modify(configuration={"embedding_function": moved})
    assert reopened(folder).query(query_texts=[QUERY], n_results=4)["ids"] == found["ids"]


def test_presidio_finds_our_entities_beside_its_own(exact_file):
    path, text = exact_file("tagging"), "🙂 Ada left the old city. Write to ada@example.com today."
    analyzer = AnalyzerEngine(nlp_engine=NoOpNlpEngine([{"lang_code": "en", "model_name": ""}]))
    analyzer.registry.add_recognizer(EdgeBertRecognizer(path))

    def found(**arguments):
        results = analyzer.analyze(text, "en", return_decision_process=True, **arguments)
        return {(one.entity_type, one.start, one.end, one.score) for one in results}

    def expected(names, **arguments):
        (entities,) = edgebert.Tagger(path).redactions([text], labels=names, **arguments)
        assert {one.label for one in entities} == set(names)
        return {(names[one.label], one.start, one.end, one.score) for one in entities}

    everything = found()
    assert everything > expected({"PER": "PERSON", "LOC": "LOCATION"})
    assert ("EMAIL_ADDRESS", text.index("ada@"), text.index(" today"), 1.0) in everything
    assert found(entities=["PERSON"]) == expected({"PER": "PERSON"})
    own = EdgeBertRecognizer(path, entities={"LOC": "PLACE"}, threshold=0.9)
    places = found(entities=["PLACE"], ad_hoc_recognizers=[own])
    assert places == expected({"LOC": "PLACE"}, threshold=0.9)
    with pytest.raises(InputError, match="It has LOC, PER"):
        EdgeBertRecognizer(path, entities={"PERSON": "PER"})


def test_a_doubtful_word_does_not_take_a_sure_name_under_presidios_threshold(exact_file):
    recognizer = EdgeBertRecognizer(exact_file("tagging"))
    # The labels are O, B-PER, I-PER, B-LOC and I-LOC. The rows: [CLS], "the", "old" and [SEP].
    logits = np.log([[1] * 5, [1, 99, 1e-9, 1e-9, 1e-9], [95, 1e-9, 5, 1e-9, 1e-9], [1] * 5])
    recognizer.tagger._engine._choice.engine.run = lambda rows: [logits] * len(rows)
    (name,) = recognizer.analyze("the old", ["PERSON"])
    assert (name.end, name.score) == (7, pytest.approx(0.99))


def test_a_scikit_learn_pipeline_is_cloned_and_pickled(searcher, exact_file, tmp_path):
    path, labels = shutil.copy(searcher, tmp_path / "model.ebert"), [0, 1] * 4
    pipe = clone(make_pipeline(TextEmbedder(path), LogisticRegression(C=1e4))).fit(TEXTS, labels)
    saved = pickle.dumps(pipe)
    assert pickle.loads(saved).predict(TEXTS).tolist() == labels
    assert len(saved) < 5000

    shutil.copy(exact_file("bare"), path)
    with pytest.raises(ModelFileError, match="not the model that this was fitted with"):
        pickle.loads(saved).predict(TEXTS)
    assert pickle.loads(saved).fit(TEXTS, labels).score(TEXTS, labels) == 1
    pipe.set_params(textembedder__model=searcher, textembedder__prompt="a ")
    path.unlink()
    assert pickle.loads(pickle.dumps(pipe))[:1].transform(TEXTS) == pytest.approx(
        edgebert.Embedder(searcher).encode(TEXTS, prompt="a ")
    )


def test_scikit_learn_gives_a_column_in_either_shape(searcher):
    table = pandas.DataFrame({"text": TEXTS, "stars": range(8)}, index=range(8, 0, -1))
    expected = edgebert.Embedder(searcher).encode(TEXTS)
    for column in ("text", ["text"]):
        columns = ColumnTransformer([("text", TextEmbedder(searcher), column)])
        found = columns.set_output(transform="pandas").fit_transform(table)
        assert found.to_numpy() == pytest.approx(expected)
    for wrong, message in [(table, "2 columns"), ("one text", "list of texts")]:
        with pytest.raises(InputError, match=message):
            TextEmbedder(searcher).transform(wrong)
