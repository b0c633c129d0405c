from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from judging import folds_of, judged, model_of

import edgebert
import tiny
from edgebert import InputError, VerificationError
from edgebert_converters import conversion
from edgebert_converters.built_in import sample_passages, sample_texts
from edgebert_converters.checkpoint.load import load_checkpoint
from edgebert_converters.options import FileOptions
from edgebert_converters.verify.samples import Text, make_folds, verified_rows
from edgebert_runtime.format.spec import Head, Network

MEASURES = {
    "answering": "answer span",
    "reranking": "ranking",
    "multiple-choice": "option",
    "fill-mask": "masked word",
}


@pytest.fixture(scope="module")
def checkpoint(tiny_checkpoint):
    return lambda task: load_checkpoint(str(tiny_checkpoint("bert", task)), task=task)


@pytest.fixture(scope="module")
def judge(checkpoint):
    return partial(judged, checkpoint("answering"))


@pytest.mark.parametrize("task", MEASURES)
def test_each_task_passes_by_its_own_measure(task_file, command, task):
    path = task_file(task, "int8")
    assert edgebert.load(path).info["report"]["measure"] == MEASURES[task]
    assert "Agreement" in command("inspect", path)[1]


@pytest.mark.parametrize(
    ("task", "tensor"),
    [
        ("answering", "head.output.weight"),
        ("reranking", "head.output.weight"),
        ("multiple-choice", "head.output.weight"),
        ("fill-mask", "head.decoder.bias"),  # which no graph holds
    ],
)
def test_a_damaged_head_fails_on_agreement(tiny_checkpoint, tmp_path, monkeypatch, task, tensor):
    sound = conversion.package

    def damaged(network, *rest):
        weights = {**network.weights, tensor: -9 * network.weights[tensor]}
        return sound(replace(network, weights=weights), *rest)

    monkeypatch.setattr(conversion, "package", damaged)
    with pytest.raises(VerificationError, match="agreement is"):
        edgebert.convert(tiny_checkpoint("bert", task), tmp_path / "m", task=task, precision="fp32")


def test_a_span_must_match_at_both_ends(judge):
    def span(start, end):  # [CLS] a [SEP] b c d [SEP]
        return 8 * np.eye(7)[[start, end]].T

    exact, rounded = [span(3, 4)] * 3, [span(3, 4), span(3, 5), span(0, 0)]
    found = judge(Head("answering"), [Text("a", "b c d")] * 3, exact, rounded)
    assert found.agreement == pytest.approx(1 / 3)
    assert [(*change.before, *change.after) for change in found.changed] == [
        ("b c (0-3)", "b c d (0-5)"),
        ("b c (0-3)", "no answer"),
    ]


def test_a_ranking_counts_every_pair_and_a_choice_only_the_winner(judge):
    texts = [Text("a", option) for option in "bcde"]
    exact, rounded = [[9], [5], [1], [0.9]], [[9], [0], [1], [1.1]]
    ranking = judge(Head("classification", ("x",), reranks=True), texts, exact, rounded)
    assert (ranking.agreement, ranking.raw_agreement) == (3 / 5, 3 / 6)
    assert judge(Head("multiple-choice", ("x",)), texts, exact, rounded).agreement == 1


def test_a_masked_word_may_slip_to_third_place(judge):
    weights = {"embeddings.words.weight": np.eye(5), "head.decoder.bias": np.zeros(5)}
    exact = [[[0] * 5, [5, 4, 3, 2, 1], [0] * 5]] * 2
    rounded = [[[0] * 5, [first, 4, 3, 2, 1], [0] * 5] for first in (2.5, 1.5)]
    found = judge(Head("fill-mask"), [Text("[MASK]")] * 2, exact, rounded, weights)
    assert found.agreement == 0.5


def test_sentence_vectors_are_held_closer_than_token_states(judge):
    head, exact, rounded = tiny.head("embedding", pooling="first"), np.eye(3), np.eye(3)
    rounded[0, 1] = 0.08
    (fault,) = judge(head, [Text("a")], [exact], [rounded]).faults(0.99)
    assert "sentence cosine is 0.9968" in fault


def test_given_questions_keep_their_context_in_one_fold(checkpoint):
    answering = checkpoint("answering")
    given = [Text(ask, one.sentences[0]) for one in sample_passages() for ask in one.questions]
    folds = folds_of(answering, given)
    tuned, checked = (
        {one.pair for one in fold["ordinary"]} for fold in (folds.calibration, folds.check)
    )
    assert (folds.source, len(tuned & checked) <= 1) == ("given", True)
    with pytest.raises(InputError, match="their contexts"):
        folds_of(answering, map(Text, sample_texts()))


def test_spare_texts_calibrate_low_bits_and_share_nothing_with_those_that_check(checkpoint):
    model = model_of(checkpoint("answering"))
    given = [Text(f"who {at}", f"it was {at // 2}") for at in range(3000)]
    usual, packed = (make_folds(model, given, packs) for packs in (False, True))
    assert len(usual.calibration["ordinary"]) == 200
    assert packed.reserve["ordinary"] == usual.reserve["ordinary"]
    spare, checked = packed.calibration["ordinary"][600:], packed.check_and_reserve["ordinary"]
    assert len(spare) > 500
    assert not {one.pair for one in spare} & {one.pair for one in checked}


def test_given_pairs_get_candidates_and_given_texts_get_masks(checkpoint):
    rerank, fill, texts = checkpoint("reranking"), checkpoint("fill-mask"), sample_texts()
    given = dict(zip(texts[:200], texts[200:], strict=False))
    candidates = {}
    for sample in folds_of(rerank, map(Text, given, given.values())).reserve["ordinary"][4:]:
        candidates.setdefault(sample.text, set()).add(sample.pair)
    assert all(
        given[text] in found and len(found) == 4 for text, found in list(candidates.items())[1:]
    )
    folds = folds_of(fill, map(Text, texts))
    rows = verified_rows(model_of(fill), folds.check["ordinary"])
    assert {row.ids.count(fill.tokenizer.mask_id) for row in rows} == {1}


def test_each_passage_has_a_question_for_each_sentence():
    assert {(len(one.sentences), len(one.questions)) for one in sample_passages()} == {(4, 4)}


@pytest.mark.parametrize("normalize", [False, True])
def test_only_a_sentence_embedder_is_judged_on_sentence_vectors(checkpoint, tmp_path, normalize):
    bare = checkpoint("fill-mask")
    weights = {name: w for name, w in bare.network.weights.items() if not name.startswith("head.")}
    spec = replace(bare.network.spec, head=tiny.head("embedding", normalize=normalize))
    embedder = replace(bare, network=Network(spec, weights))
    report = conversion.write_verified(embedder, tmp_path / "m.ebert", None, FileOptions())
    assert (report.sentence_cosine is not None) == normalize
