import pickle
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import edgebert
from edgebert import InputError
from edgebert_runtime.tasks.answering.windows import question_windows

QUESTION, CONTEXT = "Who is it?", "It was Ada, of Paris, who had the car."


@pytest.fixture(scope="module")
def answer(task_file):
    return edgebert.load(task_file("answering"))


@pytest.fixture
def seeker(task_file, monkeypatch):
    """Starts each answer at 東 and ends it at 京, and prefers no answer to any other."""
    model = edgebert.Answerer(task_file("answering"))
    ends = np.array(model.tokenizer.ids("東京"))

    def logits_of(row):
        logits = np.float32(20) * (np.equal.outer(row.ids, ends) & np.c_[row.type_ids].astype(bool))
        logits[0] = 5 if logits.any() else 30
        return logits

    def run(rows):
        return list(map(logits_of, rows))

    monkeypatch.setattr(model._engine, "in_use", contextmanager(lambda: (yield run)))
    return model


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_spans_and_scores_follow_transformers_logits(task_file, original, family):
    logits, row = original("answering", QUESTION, CONTEXT, family)
    inside = [at for at, sequence in enumerate(row.sequence_ids) if sequence == 1]
    chances = dict(zip([0, *inside], softmax(logits[[0, *inside]], axis=0), strict=True))
    expected = {}
    for first in inside:
        for last in (at for at in inside if row.word_ids[at] >= row.word_ids[first]):
            (start, _), (_, end) = (row.word_to_chars(row.word_ids[at], 1) for at in (first, last))
            chance = chances[first][0] * chances[last][1]
            expected[start, end] = max(chance, expected.get((start, end), 0))
    best = sorted(expected, key=expected.get, reverse=True)

    found = edgebert.load(task_file("answering", family=family))(QUESTION, CONTEXT, top_k=999)

    assert [(span.start, span.end) for span in found.spans][:10] == best[:10]
    assert {(s.start, s.end): s.score for s in found.spans} == pytest.approx(expected, rel=1e-3)
    assert (found.start, found.end, found.truncated) == (*best[0], False)
    odds = np.log(chances[0].prod() / found.score)
    assert found.no_answer_score == pytest.approx(expit(odds), rel=1e-3)


@settings(max_examples=40)
@given(st.text(st.sampled_from("ab é\u0301🙂東.\n\u200b\ud83d"), max_size=150))
def test_offsets_hold_in_any_context(answer, context):
    found = answer(QUESTION, context, top_k=4)
    units = context.encode("utf-16-le", "surrogatepass")
    for span in (found, *found.spans):
        assert span.text == context[span.start : span.end] == span.text.strip()
        part = units[2 * span.start_utf16 : 2 * span.end_utf16]
        assert part == span.text.encode("utf-16-le", "surrogatepass")
        assert 0 <= span.score <= 1
    assert len({(span.start, span.end) for span in found.spans}) == len(found.spans)


def test_an_answer_is_found_once_wherever_the_windows_fall(seeker):
    for before in [*range(90), 11_000]:
        context = f"🙂 {'a ' * before}東 b c 京{' d' * 60}"
        found = seeker(QUESTION, context, top_k=2, allow_no_answer=True)
        assert (found.text, found.start_utf16) == ("東 b c 京", 2 * before + 3)
        assert found.score > 0.99 > 0.01 > found.spans[1].score


def test_windows_keep_to_trained_positions_and_the_last_is_short(answer):
    question = answer.tokenizer.ids(QUESTION)
    *full, last = question_windows(answer.tokenizer, question, "a " * 700, 512)
    assert {len(question) + len(window.tokens) + 3 for window in full} == {384}
    assert last.first + len(last.tokens) == 700
    assert len(last.tokens) < len(full[0].tokens) * 2 / 3


def test_no_answer_is_given_only_when_allowed(seeker):
    assert seeker(QUESTION, CONTEXT).text
    assert seeker(QUESTION, CONTEXT, allow_no_answer=True, threshold=1).text
    none = seeker(QUESTION, CONTEXT, allow_no_answer=True)
    assert (none.text, none.start, none.end, len(none.spans)) == ("", 0, 0, 1)
    assert none.score == none.no_answer_score > 0.99
    assert seeker(QUESTION, " ").spans == ()


def test_an_answer_keeps_to_max_words(seeker):
    assert seeker(QUESTION, "東 b c 京", max_words=4).text == "東 b c 京"
    assert len(seeker(QUESTION, "東 b c 京", max_words=3).text) < 7


def test_a_long_question_is_cut_and_reported(seeker):
    found = seeker("a " * 500, f"{'b ' * 99}東京")
    assert (found.text, found.truncated) == ("東京", True)


def test_a_batch_gives_what_single_calls_give(task_file):
    answer = pickle.loads(pickle.dumps(edgebert.load(task_file("answering", "int8"))))
    contexts = [CONTEXT * 9, "", CONTEXT, CONTEXT[::-1]]
    alone = [answer(QUESTION, context, top_k=3) for context in contexts]
    assert answer.batch([QUESTION] * 4, contexts, top_k=3) == alone


@pytest.mark.parametrize(
    ("questions", "contexts", "options", "message"),
    [
        (["secret"], [], {}, "1 questions and 0 contexts"),
        (["secret"], "secret", {}, "contexts must be a list"),
        (["secret"], [None], {}, "must be a str"),
        (["secret"], ["secret"], {"top_k": 0}, "top_k"),
        (["secret"], ["secret"], {"threshold": 0.9}, "Allow no answer"),
    ],
)
def test_mistakes_are_named(answer, questions, contexts, options, message):
    with pytest.raises(InputError, match=message) as caught:
        answer.batch(questions, contexts, **options)
    assert "secret" not in str(caught.value)
