import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgebert
from edgebert_runtime.tasks.tagging.redactor import Redactor


def test_placeholders_are_numbered_alike_across_calls_and_after_saving(tag):
    redactor = Redactor(tag)
    assert redactor.redact("Qada owes Qbo. Qada paid.") == "[PER_1] owes [PER_2]. [PER_1] paid."
    assert redactor.redact("Xton: 555-0101") == "[LOC_1]: [PHONE_1]"
    for one in (Redactor(tag, mapping=json.loads(json.dumps(redactor.mapping))), redactor):
        assert one.redact("So qbo met Qcy, 555-0101") == "So [PER_2] met [PER_3], [PHONE_1]"
        assert one.restore("[PER_2] is in [LOC_1]") == "Qbo is in Xton"


def test_a_short_name_is_a_full_name_only_where_nobody_else_has_it(tag):
    redactor = Redactor(tag)
    assert redactor.redact("Qarta called.") == "[PER_1] called."
    assert redactor.redact("Qarta Zowal, or Zowal.") == "[PER_1], or [PER_1]."
    assert redactor.mapping == {"[PER_1]": "Qarta Zowal"}
    assert redactor.redact("Qarta and Qarta Znow") == "[PER_2] and [PER_3]"
    assert redactor.restore("[PER_1], [PER_2], [PER_3]") == "Qarta Zowal, Qarta, Qarta Znow"


def test_a_word_of_a_long_list_does_not_stand_for_all_of_it(tag):
    redactor, text = Redactor(tag), f"Qarta {'Zowal ' * 30}Znow left. So did Qarta."
    assert redactor.redact(text) == "[PER_1] left. So did [PER_2]."
    assert redactor.restore("[PER_2]") == "Qarta"


def test_a_file_name_is_restored_as_it_was(tag):
    redactor, text = Redactor(tag), "Qarta Zowal sent cv_Zowal.pdf"
    assert redactor.redact(text) == "[PER_1] sent cv_[PER_2].pdf"
    assert redactor.restore(redactor.redact(text)) == text


def test_secrets_that_differ_in_case_are_apart(tag):
    redactor, text = Redactor(tag), "password: Hunter2, password: hunter2"
    assert redactor.restore(redactor.redact(text)) == text
    assert redactor.redact("try hunter2") == "try [SECRET_2]"


@pytest.mark.parametrize("reply", ["[per_1]", "PER_1", "[PER 1]", "Per_1", r"\[PER\_1\]"])
def test_a_changed_placeholder_is_restored(tag, reply):
    redactor = Redactor(tag, {"[PER_1]": r"Ada \1", "[PER_10]": "Bo"})
    assert redactor.restore(f"*{reply}*'s, PER_10") == r"*Ada \1*'s, Bo"
    assert redactor.restore("[PER_2], super_1, per 1 hour") == "[PER_2], super_1, per 1 hour"


PARTS = ["Qada", "Xton", "[PER_1]", "per_2", "[TEXT_1]", "[", "]", "555-0101", "12 High St\nXton"]


@given(st.lists(st.lists(st.sampled_from(PARTS)).map(", ".join), max_size=3))
def test_text_that_looks_like_a_placeholder_survives(tag, texts):
    redactor = Redactor(tag)
    safe = list(map(redactor.redact, texts))
    assert not any("Qada" in text or "555" in text for text in safe)
    assert list(map(redactor.restore, safe)) == texts


@pytest.mark.parametrize("mapping", [{"Ada": "[PER_1]"}, {"[PER_1]": 1}, ["[PER_1]"], "{}"])
def test_another_kind_of_mapping_is_refused(tag, mapping):
    with pytest.raises(edgebert.InputError, match="mapping="):
        Redactor(tag, mapping)
