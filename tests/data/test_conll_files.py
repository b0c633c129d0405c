import pytest
from reading import read

from edgebert_runtime.errors import InputError

SENTENCES = [(("#fun", "José", '"'), ("O", "B-PER", "O")), (("#", "Rome"), ("O", "B-LOC"))]


def written(pattern, before=""):
    return "\n".join(
        before
        + "".join(
            pattern.format(word=word, tag=tag, number=number) + "\n"
            for number, (word, tag) in enumerate(zip(*sentence, strict=True), 1)
        )
        for sentence in SENTENCES
    )


VARIANTS = {
    "tabs": written("{word}\t{tag}"),
    "spaces": written("{word}  {tag} "),
    "crlf": written("{word} {tag}").replace("\n", "\r\n").rstrip(),
    "blank lines that hold a tab": written("{word}\t{tag}", "\t\n\n"),
    "four columns": written("{word} NN B-NP {tag}", "-DOCSTART- -X- -X- O\n\n"),
    "numbered": written("{number}\t{word}\t{tag}\t-", "# sent_id = 1\n# a note\n"),
    "comments": written("{word} NN B-NP {tag}", "# sent_id = 1\n"),
    "tag first": written("{tag}\t{word}"),
    "header": "token\ttag\n" + written("{word}\t{tag}"),
}


@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_like_the_clean_file(tmp_path, name, variant):
    examples = read(tmp_path / name, VARIANTS[variant], labelled=True)
    assert [(example.words, example.tags) for example in examples] == SENTENCES
    assert examples[1].text == "# Rome"


def test_a_sentence_has_the_line_of_its_first_word(tmp_path):
    examples = read(tmp_path / "a.conll", VARIANTS["four columns"])
    assert [example.line for example in examples] == [3, 9]


@pytest.mark.parametrize(
    ("content", "tags"),
    [("Ada PER\nran O\n", ("PER", "O")), ("Ada 1\nran 0\n", ("1", "0")), ("Ada\nran\n", None)],
)
def test_tags_without_prefixes_as_ids_or_absent(tmp_path, content, tags):
    (example,) = read(tmp_path / "a.conll", content)
    assert (example.words, example.tags) == (("Ada", "ran"), tags)


def test_two_tag_columns_need_a_choice(tmp_path):
    content = "Bonn B-ORG B-LOC\nClub I-ORG O\n"
    with pytest.raises(InputError, match="--label-column"):
        read(tmp_path / "a.conll", content, labelled=True)
    assert read(tmp_path / "a.conll", content, label_column=2)[0].tags == ("B-ORG", "I-ORG")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Ada B-PER\nsecret\nran O\n", {}, "Line 2 has 1 column"),
        ("My secret\n\nAda B-PER\nran O\n", {}, "Line 1 has no tag"),
        ("secret NN B-NP\nran VB B-VP\n. . O\n", {"labelled": True}, "--label-column"),
        ("secret O\n", {"label_column": "tag"}, "as numbers"),
    ],
)
def test_refusals_name_the_cause_but_not_the_text(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path / "a.conll", content, **options)
    assert "secret" not in str(caught.value)
