"""Spellings, repeats and capitals, with a scripted tagger."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgebert
from edgebert_runtime.tasks.tagging.readings import recases
from edgebert_runtime.text.recasing import Recaser
from resources import hub_folder
from strategies import any_text

AWKWARD = st.lists(
    st.sampled_from(
        [*"QZXqa1 .,@-\n\\&;\u00ad\u200b🙂ﬀİß", r"\n", "&amp;", r"\u00e9", "12 High St"]
    )
).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Go Qa🎂 and 🎉Qb, ❤️Qc", "Go [PER]🎂 and 🎉[PER], ❤️[PER]"),
        (r'{"a": "So,\nQa Z\u00e9\tis \"Qb\""}', r'{"a": "So,\n[PER]\tis \"[PER]\""}'),
        (r"By Qa\nZb", r"By [PER]\n"),
        ("<p>Q&eacute;e Z&#39;a, &quot;Qb&quot;</p>", "<p>[PER], &quot;[PER]&quot;</p>"),
        ("Ask Ｑａ Ｚｂ or 𝐐𝐜 or Qoﬀ.", "Ask [PER] or [PER] or [PER]."),
        ("It was ok.Qa at 5.Qb, ask\u200bQc", "It was ok.[PER] at 5.[PER], ask\u200b[PER]"),
        ("To Qa Zol\u00ad\nway now", "To [PER]\n now"),
        (r"By Qa Znancy in C:\Users\znancy\a", r"By [PER] in C:\Users\[PER]\a"),
    ],
)
def test_a_name_is_found_in_any_spelling(tag, text, expected):
    assert tag.redact(text) == expected


@pytest.mark.parametrize(
    ("repeat", "expected"),
    [
        ("qelen zokafor's", "[PER]'s"),
        ("zókafor", "[PER]"),
        ("cv_Zokafor.docx", "cv_[PER].docx"),
        ("myZokaforFile", "my[PER]File"),
        ("qzokafor@example.org", "[PER]@example.org"),
        ("https://example.org/qelen-zokafor", "https://example.org/[PER]"),
        ("zokaforian", "zokaforian"),
    ],
)
def test_a_sure_name_is_hidden_wherever_it_is_repeated(tag, repeat, expected):
    text = f"See {repeat} now. It is by Qelen Zokafor."
    assert tag.redact(text, labels=["PER"]) == f"See {expected} now. It is by [PER]."


def test_a_repeat_is_hidden_whatever_type_it_is_given(tag):
    assert tag.redact("Qa-Xola left. Xola is due.", labels=["PER"]) == "[PER] left. [PER] is due."
    assert tag.redactions(["Qelen left.", "qelen left."])[1] == []


def test_a_mailbox_names_a_person(tag):
    assert tag.redact("mail ada at ada@example.org") == "mail [PER] at [EMAIL]"


def test_greetings_fields_and_markup_stay_whatever_the_model_says(tag):
    text = "Hi Qa | CVV <td>so</td>\nBest,\nQb"
    assert tag.redact(text, threshold=0) == "Hi [PER] | CVV <td>[PER]</td>\nBest,\n[PER]"
    assert "Best" not in tag.redact("George Best, too", threshold=0)


@given(text=any_text | AWKWARD, recase=st.booleans())
@settings(max_examples=150)
def test_redactions_are_in_order_and_slice_to_their_text(tag, text, recase):
    (found,) = tag.redactions([text], recase=recase)
    assert all(one.text == text[one.start : one.end] != "" for one in found)
    assert all(a.end <= b.start for a, b in pairwise(found))


def test_text_in_one_case_is_read_with_capitals(tag):
    for text in ("it is by qelen zokafor.", "IT IS BY QELEN ZOKAFOR."):
        (entity,) = tag(text, recase=True)
        assert (entity.text, entity.start) == (text[9:-1], 9)
        assert list(tag.stream(text, recase=True)) == [entity]
    assert tag("it is by qelen zokafor.", recase=False) == []


def test_only_redaction_reads_ordinary_text_twice(tag, rows):
    text = "I told qelen zokafor."
    assert (tag(text, recase=True), len(rows)) == ([], 1)
    assert tag.redact(text, recase=True) == "I told [PER]."
    assert tag.redact(text, recase=False) == text


def test_a_file_that_does_not_say_follows_the_rule_for_released_files(tag):
    head, cased = tag.head.with_usage(recase=None), tag.tokenizer
    assert recases(head, cased, {})
    assert not recases(head, cased, {"made_by": "distill"})
    assert not recases(replace(head, labels=("NOUN", "VERB")), cased, {})
    assert not recases(head.with_usage(recase=False), cased, {})
    for name in ("google-bert/bert-base-uncased", "FacebookAI/roberta-base"):
        other = edgebert.Tokenizer.from_pretrained(hub_folder(name))
        assert not recases(head, other, {})
        assert recases(head.with_usage(recase=True), other, {})


@pytest.mark.parametrize("name", ["dslim/bert-base-NER", "FacebookAI/roberta-base"])
def test_a_vocabulary_restores_capitals(name):
    recaser = Recaser(edgebert.Tokenizer.from_pretrained(hub_folder(name)))
    text = "she's a friend of Sarah McDonald, and I saw her in Paris at 10am with NATO."
    assert recaser.if_caseless(text.lower()) == recaser.if_caseless(text.upper()) == text
    assert recaser.restored("I met daniel price today", boldly=True) == "I met Daniel Price today"


@given(any_text | AWKWARD, st.booleans())
def test_restoring_keeps_the_length(tag, text, boldly):
    assert len(Recaser(tag.tokenizer).restored(text, boldly=boldly)) == len(text)
