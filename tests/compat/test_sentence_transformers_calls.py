"""`encode`, `similarity`, `predict` and `rank`, against sentence-transformers' own."""

import numpy as np
import pytest
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from stand_ins import assert_same, float_file

import edgebert
import tiny
from edgebert import InputError
from emulators import ROOT

pytestmark = pytest.mark.filterwarnings("error:This file does not say")

TEXTS = ["Ada loves the old city.", "", "It was not good " * 20]
PAIRS = [("Who?", TEXTS[0]), ("Who?", TEXTS[2]), ["Where was it?", "in the city"]]


def assert_close(ours, theirs):
    theirs = np.asarray(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-4)


def embedders(tiny_checkpoint, folder, **settings):
    theirs = SentenceTransformer(str(tiny_checkpoint("bert", "bare")), device="cpu", **settings)
    theirs.save_pretrained(str(folder), create_model_card=False)
    return edgebert.Embedder(float_file(folder, folder / "model.ebert")), theirs


@pytest.fixture(scope="module")
def both(tiny_checkpoint, tmp_path_factory):
    prompts = {"query": "in the ", "other": "of "}
    folder = tmp_path_factory.mktemp("embedder")
    return embedders(tiny_checkpoint, folder, prompts=prompts, default_prompt_name="other")


@pytest.mark.parametrize("method", ["encode", "encode_query", "encode_document"])
@pytest.mark.parametrize(
    ("inputs", "arguments"),
    [
        (TEXTS[0], {}),
        (TEXTS[:1], {"prompt": "a "}),
        (tuple(TEXTS), {"prompt_name": "query", "batch_size": 2, "show_progress_bar": False}),
        (np.array(TEXTS), {"normalize_embeddings": True, "truncate_dim": 5, "device": "cpu"}),
    ],
)
def test_encoding(both, method, inputs, arguments):
    assert_close(*(getattr(model, method)(inputs, **arguments) for model in both))


def test_documents_do_not_get_the_default_prompt_of_queries(tiny_checkpoint, tmp_path):
    settings = {"prompts": {"query": "in the ", "document": ""}, "default_prompt_name": "query"}
    ours, theirs = embedders(tiny_checkpoint, tmp_path, **settings)
    assert_close(
        np.array(ours.batch(TEXTS, role="document", windows=False)), theirs.encode_document(TEXTS)
    )
    wanted = theirs.encode_document(TEXTS, normalize_embeddings=True)
    assert_close(edgebert.Corpus(ours, TEXTS, windows=False).vectors, wanted)


@pytest.mark.parametrize("name", ["query", "document"])
def test_a_checkpoint_with_no_prompts_has_two_empty_ones(tiny_checkpoint, exact_file, name):
    ours = edgebert.Embedder(exact_file("bare"))
    theirs = SentenceTransformer(str(tiny_checkpoint("bert", "bare")), device="cpu")
    assert_close(ours.encode(TEXTS, prompt_name=name), theirs.encode(TEXTS, prompt_name=name))
    with pytest.raises(InputError, match="no prompt of that name"):
        ours.encode(TEXTS, prompt_name="passage")


def test_a_vector_is_never_shorter_than_truncate_dim_would_leave_it(
    tiny_checkpoint, tmp_path, both
):
    ours, theirs = embedders(tiny_checkpoint, tmp_path, truncate_dim=8)
    assert_close(ours.encode(TEXTS, truncate_dim=8), theirs.encode(TEXTS, truncate_dim=8))
    with pytest.raises(InputError, match="only the first 8 numbers"):
        ours.encode(TEXTS, truncate_dim=16)
    assert_close(*(uncut.encode(TEXTS, truncate_dim=99) for uncut in both))


def test_sizes_and_older_names(both):
    ours, theirs = both
    assert ours.get_embedding_dimension() == theirs.get_embedding_dimension()
    assert ours.max_seq_length == theirs.max_seq_length
    assert ours.encode([]).shape == (0, ours.get_sentence_embedding_dimension())
    assert_close(ours.encode(sentences=TEXTS), theirs.encode(TEXTS))
    with pytest.raises(InputError, match="--max-length"):
        ours.max_seq_length = 16


@pytest.mark.parametrize("name", ["cosine", "dot", "euclidean", "manhattan"])
def test_similarity(tiny_checkpoint, tmp_path, name):
    ours, theirs = embedders(tiny_checkpoint, tmp_path, similarity_fn_name=name)
    assert ours.similarity_fn_name == name
    vectors = ours.encode(TEXTS)
    for pair in [(vectors[:2], vectors), (vectors[0], vectors), (vectors[0], vectors[1].tolist())]:
        assert_close(ours.similarity(*pair), theirs.similarity(*pair))
    pair = vectors[:2], vectors[1:]
    assert_close(ours.similarity_pairwise(*pair), theirs.similarity_pairwise(*pair))
    assert_close(
        ours.similarity(ours(TEXTS[0]), ours.batch(TEXTS, windows=False)),
        ours.similarity(vectors[0], vectors),
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda embed: embed.encode("a", convert_to_tensor=True), "torch.from_numpy"),
        (lambda embed: embed.encode("a", precision="int8"), "precision="),
        (lambda embed: embed.encode("a", output_value="token_embeddings"), "Embedder.tokens"),
        (lambda embed: embed.encode("a", output_value=None), "Embedder.tokens"),
        (lambda embed: embed.encode("a", device="cuda"), "when the model is loaded"),
        (lambda embed: embed.encode("a", truncate_dim=0), "truncate_dim"),
        (lambda embed: embed.encode(["a", None]), "must be a str"),
        (lambda embed: embed.similarity("a", "b"), "as `encode` makes"),
        (lambda embed: embed.similarity([1, 2], [1, 2, 3]), "of one length"),
        (lambda embed: embed.similarity_pairwise(np.ones((2, 4)), np.ones((3, 4))), "Match them"),
    ],
)
def test_refusals(both, call, message):
    with pytest.raises(InputError, match=message):
        call(both[0])


def rerankers(folder, head="regression", **settings):
    tiny.save_checkpoint(folder, "bert", head, **settings)
    ours = edgebert.Reranker(float_file(folder, folder / "model.ebert"))
    return ours, CrossEncoder(str(folder), device="cpu")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"problem_type": "regression"},
        {"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"},
        {"sentence_transformers": {"activation_fn": "torch.nn.modules.linear.Identity"}},
        {"id2label": {0: "no", 1: "yes"}},
    ],
)
def test_predicting_with_the_activation_that_a_checkpoint_states(tmp_path, settings):
    ours, theirs = rerankers(tmp_path, **settings)
    for inputs in (PAIRS, PAIRS[0], PAIRS[:1], np.array(PAIRS)):
        assert_close(ours.predict(inputs, windows=False), theirs.predict(inputs))
    for arguments in (
        {"activation_fn": torch.nn.Identity(), "batch_size": 2},
        {"activation_fn": torch.sigmoid},
        {"activation_fn": lambda logits: 2 * logits},
        {"apply_softmax": True},
    ):
        assert_close(
            ours.predict(PAIRS, windows=False, **arguments), theirs.predict(PAIRS, **arguments)
        )
    assert len(ours.predict([])) == 0


def test_the_activation_and_prompts_that_a_cross_encoder_was_saved_with(tiny_checkpoint, tmp_path):
    saved = CrossEncoder(
        str(tiny_checkpoint("bert", "regression")),
        activation_fn=torch.nn.Identity(),
        prompts={"usual": "in the ", "other": "of "},
        default_prompt_name="usual",
    )
    saved.save_pretrained(str(tmp_path / "saved"), create_model_card=False)
    ours = edgebert.Reranker(float_file(tmp_path / "saved", tmp_path / "saved.ebert"))
    for arguments in ({}, {"prompt_name": "other"}, {"prompt": "a "}):
        assert_close(
            ours.predict(PAIRS, windows=False, **arguments), saved.predict(PAIRS, **arguments)
        )


def test_ranking_and_refusals(tmp_path):
    ours, theirs = rerankers(tmp_path)
    texts = [TEXTS[0], TEXTS[2], "in the city"]
    for arguments in ({}, {"top_k": 2, "return_documents": True}):
        assert_same(
            ours.rank("Who?", texts, windows=False, **arguments),
            theirs.rank("Who?", texts, **arguments),
        )
    for inputs in (TEXTS, [("a", "b", "c")], [("a", "b"), "cd"], [{"a": 1, "b": 2}]):
        with pytest.raises(InputError, match="Give a pair"):
            ours.predict(inputs, windows=False)
    with pytest.raises(InputError, match="no activation 'Tanh'"):
        ours.predict(PAIRS, activation_fn=torch.nn.Tanh())


def test_a_file_that_does_not_state_its_activation_asks_for_it():
    path = ROOT / "tests/fixtures/release1/Reranker.ebert"
    rerank = edgebert.Reranker(path)
    assert rerank.predict(("a", "b"), activation_fn="identity") == rerank("a", ["b"])[0].score
    with pytest.raises(InputError, match="give activation_fn="):
        rerank.predict(("a", "b"))
    with pytest.raises(InputError, match="give function_to_apply="):
        edgebert.pipeline("text-classification", path)("a")
