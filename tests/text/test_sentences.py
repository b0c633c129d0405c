import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgebert_runtime.text.cleaning import cleaned
from edgebert_runtime.text.sentences import paragraphs, sentences
from strategies import any_text

FULL_LINE = "THE BUYER SHALL SEND EVERY NOTICE IN WRITING TO THE OFFICE OF ANGELA"


def cut(text, split=sentences):
    return [text[start:end].strip() for start, end in split(text) if text[start:end].strip()]


@pytest.mark.parametrize(
    "expected",
    [
        ["Ada left.", "She came back!", "Why?", "Nobody knows"],
        ["i went home.", "it was late."],
        ['He said "Go."', "(She went.)", "Then it rained..."],
        ["Mr. Smith met Dr. A. B. Jones of the U.N. Security Council in St. Louis."],
        ["It cost $3.50 at example.com, e.g. for Acme Inc. Europe on Jan. 5."],
        ["She moved to the U.S.", "The flight was long."],
        ['"Why?" she asked Yahoo! staff.'],
        ["Es war am 3. Oktober 1990.", "Dann kam er."],
        ["We hired Maria A. He today.", "She chose plan B.", "He left."],
        ["1. Michael Johnson"],
        ["Жуков уехал.", "Он вернулся."],
        ["वह दिल्ली गया।", "फिर लौटा।"],
    ],
)
def test_sentences_end_at_stops_but_not_at_abbreviations(expected):
    assert cut(" ".join(expected)) == expected


def test_a_script_without_spaces_ends_sentences_without_them():
    expected = ["彼は「行く。」", "東京へ行った。", "本当"]
    assert cut("".join(expected)) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\u2028"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Paris", "London", "Berlin"],
        ["paris", "london", "berlin is big."],
        ["Rio de Janeiro", "Bank of America", "University of Oxford"],
        ["We will fly to Paris", "London", "Berlin"],
        ["John Smith", "Acme Corp", "12 High Street"],
        ["- send the file to Ada", "- ask for the bill."],
        ["From: the office of Ada", "To: the office of Bob."],
        ["I spoke with Angela", "", "Merkel came later."],
        ["北京", "上海"],
    ],
)
def test_lists_addresses_and_blank_lines_are_cut(lines, line_end):
    text = line_end.join(lines)
    assert cut(text) == cut(text, paragraphs) == list(filter(None, lines))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n  ", "\n> "])
@pytest.mark.parametrize(
    "lines",
    [
        ["I spoke with Angela", "Merkel yesterday."],
        ["Ada met Charles", "Babbage."],
        ["Please send it to Angela", "Merkel and to the", "office"],
        ["We have written to Mr.", "Smith again."],
        [FULL_LINE, "MERKEL"],
    ],
)
def test_a_wrapped_line_runs_on(lines, line_end):
    (sentence,) = cut(line_end.join(lines))
    assert cleaned(sentence, unwrap=True)[0] == " ".join(lines)


def test_a_paragraph_holds_its_sentences():
    assert cut("One. Two.\n\nThree. Four.", paragraphs) == ["One. Two.", "Three. Four."]


@given(any_text | st.text(st.sampled_from('aA1 .?"\n\r>-。')))
def test_sentences_are_in_order_and_lose_no_letter(text):
    places = list(sentences(text))
    edges = [edge for place in places for edge in place]
    assert edges == sorted(edges)
    kept = "".join(text[start:end] for start, end in places)
    assert [c for c in kept if c.isalnum()] == [c for c in text if c.isalnum()]


@given(st.lists(st.sampled_from(["Zoë", "한국", "が", "Việt", "🙂", "Å"]), min_size=1), st.data())
def test_cleaning_composes_accents_and_keeps_the_way_back(words, data):
    gap = data.draw(st.sampled_from([" ", "  ", "\r\n", " \t", "\u00a0"]))
    text = gap.join(unicodedata.normalize("NFD", word) for word in words)
    clean, origins = cleaned(text, unwrap=True)
    assert clean == " ".join(words)
    start, origins = 0, origins or range(len(text) + 1)
    for word in words:
        given = text[origins[start] : origins[start + len(word)]]
        assert given == unicodedata.normalize("NFD", word)
        start += len(word) + 1
