"""dslim/bert-base-NER on text as people type it."""

import json
import re
import unicodedata
from itertools import islice

import pytest

import edgebert
from edgebert_converters.data import read_examples
from edgebert_converters.tasks import evaluate
from edgebert_runtime.tasks.tagging.redaction import redacted
from resources import hub_folder, shared_data

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tag(tmp_path_factory):
    path = tmp_path_factory.mktemp("ner") / "ner.ebert"
    edgebert.convert(hub_folder("dslim/bert-base-NER", weights=True), path, max_length=128)
    assert path.stat().st_size <= 111e6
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


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wojciechowski flew to Ouagadougou.", "[PER] flew to [LOC]."),
        ("Jean-Luc Moreau met Mary Lloyd-Baker and Ban Ji-woo.", "[PER] met [PER] and [PER]."),
        ("S. Watkin told O'Brien about the U.N. vote.", "[PER] told [PER] about the [ORG] vote."),
        ("Ada's Paris/Berlin train is late.", "[PER]'s [LOC]/[LOC] train is late."),
        ("Zoe\u0308 Kowalczyk left.", "[PER] left."),
        ("Paris\nLondon\nBerlin", "[LOC]\n[LOC]\n[LOC]"),
        ("I spoke with Angela\nMerkel today.", "I spoke with [PER]\n today."),
    ],
)  # fmt: skip
def test_ner_finds_whole_entities(tag, text, expected):
    assert redacted(text, tag(text)) == expected


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_ner_offsets_survive_emoji_and_accents(tag, form):
    text = unicodedata.normalize(form, "🙂🙂 José lives in São Paulo")
    place = tag(text)[-1]
    assert place.text == text[place.start : place.end] == unicodedata.normalize(form, "São Paulo")
    assert (place.start_utf16, place.end_utf16) == (place.start + 2, len(text) + 2)


def test_ner_reads_past_its_length_limit(tag):
    text = "The weather was mild and the shops were open. " * 55 + "The note was from Ada Lovelace."
    assert len(tag.tokenizer.ids(text)) > tag.max_length
    assert [entity.text for entity in tag(text)] == ["Ada Lovelace"]


def test_ner_scores_well_on_conll(tag):
    examples = islice(read_examples(shared_data("conll2003/dev.conll"), labelled=True), 40)
    scores = evaluate(tag, examples)
    assert min(scores["f1"], scores["raw_text_f1"]) > 0.9
