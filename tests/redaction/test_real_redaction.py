"""dslim/bert-base-NER on text as people type it."""

import json
import re

import pytest

import edgebert
from resources import hub_folder, shared_data

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tag(tmp_path_factory):
    path = tmp_path_factory.mktemp("ner") / "ner.ebert"
    edgebert.convert(hub_folder("dslim/bert-base-NER", weights=True), path)
    return edgebert.Tagger(path)


def case(name):
    return shared_data(f"../cases/{name}").read_text("utf-8")


def test_names_in_any_spelling(tag):
    for row in map(json.loads, case("hidden-names.jsonl").splitlines()):
        text = row["text"]
        (found,) = tag.redactions([text], labels=["PER"])
        hidden = {at for entity in found for at in range(entity.start, entity.end)}
        for start, end, name in row["hide"]:
            assert all(at in hidden for at in range(start, end) if text[at].isalpha()), name
        if "redacted" in row:
            assert tag.redact(text, labels=["PER"]) == row["redacted"]


CHAT = "dmitri sarah oconnell aisha maple leeds 07700 james wu mark bello"


@pytest.mark.parametrize(
    ("name", "gone", "kept"),
    [
        ("chat-lower.txt", CHAT, "09:14 hey lease yeah call thanks will email"),
        ("chat-upper.txt", CHAT, "09:14 hey lease yeah call thanks will email"),
        (
            "email.txt",
            "priya raghunathan tom okafor marta kowalczyk mkowalczyk 7700 1111 28 737 west 1988 "
            "1120 42 larkspur 3b bristol 4qt aaaa tr0ub4dor 192 social 0132",
            "hi best cvv iban dob ssn subject refund password profile",
        ),
        ("table.md", "okafor tom grace hill will banks hoa 555", "name phone salary 81,000 67,500"),
    ],
)
def test_a_document_hides_its_people_and_stays_readable(tag, name, gone, kept):
    text = re.sub(r"\[[A-Z]+\]", "", tag.redact(case(name))).lower()
    assert [word for word in gone.split() if word in text] == []
    assert [word for word in kept.split() if not re.search(rf"\b{word}\b", text)] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I told sarah oconnell", "I told [PER]"),
        ("We hired Maria A. He last week.", "We hired [PER] last week."),
        (
            "We met David Okafor in Madrid today. The Okafor account is overdue.",
            "We met [PER] in Madrid today. The [PER] account is overdue.",
        ),
        ("Open scan_of_helen_okafor now.", "Open scan_of_[PER] now."),
        ("Orson Scott Card lost his card.", "[PER] lost his card."),
        ("Hi Will, will you ask Mark to mark it?", "Hi [PER], will you ask [PER] to mark it?"),
    ],
)
def test_people(tag, text, expected):
    assert tag.redact(text, labels=["PER"]) == expected


@pytest.mark.parametrize("change", [str.lower, str.upper])
def test_tagging_in_one_case(tag, change):
    found = tag(change("Angela Merkel flew to Paris."))
    assert [(e.label, e.start, e.end) for e in found] == [("PER", 0, 13), ("LOC", 22, 27)]
