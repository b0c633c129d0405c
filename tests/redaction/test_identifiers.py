"""What is hidden by its form. The scripted tagger finds no name in these texts."""

import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgebert_runtime.text.windows import PART_CHARACTERS

HIDDEN = {
    "EMAIL": [
        "ada@example.org", "o'neil+tag@mail.example.co.uk", "ADA.L@EXAMPLE.ORG", "zoë@exämple.de",
        "ada@localhost", "ada [at] example.org", "ada dot l at example dot com",
        "ada&#64;example.org", "ａｄａ＠ｅｘａｍｐｌｅ．ｏｒｇ",
    ],
    "URL": [
        "https://example.org/a?b=1&c=2#d", "www.example.org", "example.com/u/ada", "t.me/ada",
        "https://example.org/Ada_(name)", "postgres://bob:pw@db.internal:5432/app",
        r"https:\/\/example.org\/ada", "shop.example.com.pt", "example.it",
    ],
    "PHONE": [
        "555-0101", "+44 7700 900123", "(415) 555-0132", "+46 (0)8 928 571 38", "06.12.34.56.78",
        "415-555-0132x204", "020–7946–0958", "07700\u00a0900456", "+4915112345678",
    ],
    "CARD": ["4111 1111 1111 1111", "378282246310005", "４１１１-１１１１-１１１１-１１１１"],
    "IBAN": ["GB82 WEST 1234 5698 7654 32", "de89370400440532013000", "NL91 ABNA 0417 1643 00"],
    "IP": ["192.0.2.44", "2001:db8::1", "2001:db8:0:1:1:1:1:1", "00:1A:2B:3C:4D:5E"],
    "DATE": [
        "14/03/1988", "3/4/88", "1988-03-14", "14.03.1988", "14 March 1988", "march 14th, 1988",
        "3rd of May 2001", "14-Mar-88", "14. März 1988",
    ],
    "SECRET": [
        "key-EXAMPLE0000aaaa1111bbbb2222", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.abc_DEF",
        "550e8400-e29b-41d4-a716-446655440000", "tok_abcdefghijklmnopqrstuvwxyzABCDEFGH",
    ],
    "NUMBER": [
        "078-05-1120", "48213", "INV-2024-00123", "C01X00T47", "12-34-56", "94105-1234",
        "4111 1111 1111 1112", "GB82 WEST 1234 5698 7654 33", "٠١٢٣٤٥",
    ],
    "ADDRESS": [
        "42 Larkspur Lane, Flat 3B, Xton BS8 4QT", "18 maple street", "18 MAPLE STREET",
        "350 5th Ave, Xton, NY 10118", "Hauptstraße 5, 10115 Xberg", "12 rue de la Paix",
        "Calle Mayor 7", "PO Box 1234", "Xallika 46", "5 Oak Drive",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("label", "value"), [(label, value) for label, values in HIDDEN.items() for value in values]
)
def test_an_identifier_is_hidden_whole(tag, label, value):
    for frame in ("{}", "Use {}, please.", '("{}")', "It is {}.", r"one\n{}\ntwo"):
        assert tag.redact(frame.format(value)) == frame.format(f"[{label}]")
    assert tag.redact(value, labels=[label]) == f"[{label}]"
    assert tag.redact(value, labels=["IP" if label == "DATE" else "DATE"]) == value


@pytest.mark.parametrize(
    "text",
    [
        "It costs $12,499.99, 12500 EUR, €12 500 or 1.250,00 €.",
        "| 81,000 | salary: 85250 | 123456 a year | 85k-95k | 120000 |",
        "In 1990-1995 and 2019/20, March 1988, on 14 March, at 10:30-11:45 or 11:34:35.",
        "v1.2.10, 3.11.7, 10.0.19045, version 1.2.3.4, 3.14159, 99.95%, 1920x1080",
        "See main.py, README.md, std::vector and commit 8ef761e.",
        "The password is incorrect. Reset your password to go on. The key is lost. key: value",
        "A 2 hour drive, 3 people on the street, room 12, the 1st, 2nd and 3rd.",
    ],
)
def test_prices_years_times_and_versions_stay(tag, text):
    assert tag.redact(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "my password is <sunshine>, ok",
        "password <Tr0ub4dor&3>, host",
        '{"password": "<correct horse>", "api_key": "<abc>"}',
        "DB_PASSWORD=<letmein>\nSECRET_KEY=<abcdefgh>",
        "(exp <09/28>, CVV <737>). Your code is <4821>.",
        "password: <hunter2>. Type (<hunter2>) again.",
        "<-----BEGIN PRIVATE KEY-----MIIB abc=-----END PRIVATE KEY-----> is it",
    ],
)
def test_a_fields_name_stays_and_its_secret_goes(tag, text):
    assert tag.redact(re.sub("[<>]", "", text)) == re.sub("<.*?>", "[SECRET]", text)


@given(st.lists(st.text("0123456789", min_size=3, max_size=4), min_size=4, max_size=4), st.data())
def test_no_checksum_or_currency_lets_a_card_through(tag, groups, data):
    number = data.draw(st.sampled_from(["", " ", "-"])).join(["4" + groups[0][1:], *groups[1:]])
    for labels in (None, ["CARD"], ["NUMBER"]):
        assert not re.search(r"\d", tag.redact(f"Pay ${number} USD", labels=labels))


def test_a_short_number_is_hidden_where_its_field_names_it(tag):
    assert tag.redact("My licence number is AB123, card ending in 4242, year ending in 2024") == (
        "My licence number is [NUMBER], card ending in [NUMBER], year ending in 2024"
    )


def test_a_bare_number_may_be_a_phone(tag):
    assert tag.redact("4155550132") == "[NUMBER]"
    assert tag.redact("4155550132 on 14/03/1988", labels=["PHONE"]) == "[PHONE] on 14/03/1988"


def test_a_time_or_a_name_beside_an_identifier_is_apart_from_it(tag):
    assert tag.redact("2000-04-16 11:34:35") == "[DATE] 11:34:35"
    assert tag.redact("Qa Zb\n12 High St\nXton\n07700 900456") == "[PER]\n[ADDRESS]\n\n[PHONE]"


@pytest.mark.parametrize("before", [3, 8, 13, 18])
def test_an_identifier_across_two_parts_is_found_once(tag, before):
    start = "the " * (PART_CHARACTERS // 4)
    start = start[: -before - 1] + " "
    assert tag.redact(f"{start}4111 1111 1111 1111 and the end") == f"{start}[CARD] and the end"


@pytest.mark.slow
@pytest.mark.python_only
def test_memory_does_not_grow_with_the_text(tag, rows, monkeypatch):
    engine = tag._engine._choice.engine
    run = engine.run
    monkeypatch.setattr(engine, "run", lambda *given: (run(*given), rows.clear())[0])
    peaks = []
    for count in (3000, 12_000):
        text = "It is the end of the day and of the work. " * count + "Qa left."
        tracemalloc.start()
        (found,) = tag.redactions([text])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert [entity.text for entity in found] == ["Qa"]
    assert peaks[1] < 1.5 * peaks[0]
