import functools

import pytest

import edgebert
from edgebert_runtime.text.written_words import written_words
from resources import hub_folder

WORDPIECE, SENTENCEPIECE = "dslim/bert-base-NER", "albert/albert-base-v2"
BYTE_LEVEL = "FacebookAI/roberta-base"


@functools.cache
def opened(name):
    return edgebert.Tokenizer.from_pretrained(hub_folder(name))


def words(name, text):
    _, places = written_words(text, opened(name).pieces(text))
    return [text[start:end] for start, end in places]


@pytest.mark.parametrize("name", [WORDPIECE, SENTENCEPIECE, BYTE_LEVEL])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wojciechowski flew (to Ouagadougou) now.", "Wojciechowski flew ( to Ouagadougou ) now ."),
        ("Jean-Luc, Ji-woo, O'Brien, AT&T", "Jean-Luc , Ji-woo , O'Brien , AT&T"),
        ("S. Watkin of the U.N. chose plan B.", "S. Watkin of the U.N. chose plan B ."),
        ("Mr.Smith of Acme Inc. left.Then", "Mr. Smith of Acme Inc. left . Then"),
        ("Ada's, ADA'S, O'Brien's, don't", "Ada 's , ADA 'S , O'Brien 's , don't"),
        ("Paris/Berlin, Rome--Oslo", "Paris / Berlin , Rome -- Oslo"),
        ("ex-Google, l'Italie, U.S.-led", "ex- Google , l' Italie , U.S.-led"),
        ("4,310.75 on 14/11/2027 at 10:30, 5%.", "4,310.75 on 14/11/2027 at 10:30 , 5% ."),
        ("mara.quill@example.com, Ann.Li+a@b.org.", "mara.quill@example.com , Ann.Li+a@b.org ."),
        ("See https://example.com/a?b=1.", "See https://example.com/a?b=1 ."),
        ("\ufeffŁódź Wil\u00adson", "Łódź Wil\u00adson"),
    ],
)  # fmt: skip
def test_words_are_what_people_write(name, text, expected):
    assert words(name, text) == expected.split()


@pytest.mark.parametrize("name", [WORDPIECE, SENTENCEPIECE, BYTE_LEVEL])
def test_a_word_has_the_first_token_that_training_on_split_words_labels(name):
    split = ["Mail", "mara.quill@example.com", "4,310.75", "Łukasz", "14/11/2027", "Жуков"]
    tokenizer, text = opened(name), " ".join(split)
    expected = [len(tokenizer.ids(" ".join(split[:count]))) for count in range(len(split))]
    assert written_words(text, tokenizer.pieces(text))[0] == expected


@pytest.mark.parametrize("clause", ["わたしはトヨタではたらいています", "ผมอาศัยอยู่ที่กรุงเทพ"])
def test_each_token_is_a_word_where_there_are_no_spaces(clause):
    found = words("google-bert/bert-base-multilingual-cased", clause)
    assert "".join(found) == clause
    assert max(map(len, found)) < len(clause) / 2
