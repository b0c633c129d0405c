import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edgebert
import tiny
from edgebert_runtime.tasks.tagging.entities import EntityReader, TagChooser
from edgebert_runtime.text import windows
from edgebert_runtime.text.tags import spans
from edgebert_runtime.text.windows import sliding_windows, text_parts
from strategies import any_text


@pytest.fixture(scope="module")
def tag(tiny_file):
    model = edgebert.Tagger(tiny_file("bert", "tagging"), threads=1)
    model.recase = False  # tests/redaction has the tests of that
    return model


@pytest.fixture
def by_initial(tag, monkeypatch):
    """The tagger with scripted logits: tokens `Q` and `Z` start and continue a person."""
    table = np.tile(np.float32([9, 0, 0, 0, 0]), (tag.tokenizer.vocab_size, 1))
    for token, logits in {"Q": [0, 9, 0, 0, 0], "Z": [0, 0, 9, 0, 0], "X": [5, 0, 0, 4, 0]}.items():
        table[tag.tokenizer.ids(token)] = logits
    calls = []

    def run(rows):
        calls.append(rows)
        return [table[row.ids] for row in rows]

    monkeypatch.setattr(tag._engine._choice.engine, "run", run)
    return tag, calls


def texts(entities):
    return [entity.text for entity in entities]


def test_entities_are_whole_words(by_initial):
    tag, _ = by_initial
    assert texts(tag("Qwojciechowski Zzz, Qouagadougou. aQ")) == [
        "Qwojciechowski Zzz",
        "Qouagadougou",
    ]


def test_a_low_threshold_keeps_narrow_losers(by_initial):
    tag, _ = by_initial
    assert tag("near Xyz") == tag("near Xyz", threshold=0.5) == []
    (entity,) = tag("near Xyz", threshold=0.1)
    assert (entity.text, entity.label) == ("Xyz", "LOC")
    assert 0.1 < entity.score < 0.5


def test_word_logits_have_a_row_for_each_word(by_initial):
    tag, _ = by_initial
    long, empty = tag.word_logits(["a " * 99 + "Qab Z", ""])
    assert long.places[-2:] == [(198, 201), (202, 203)]
    assert long.logits.argmax(axis=1).tolist() == [0] * 99 + [1, 2]
    assert (empty.places, empty.logits.shape) == ([], (0, 5))


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-PER I-PER B-PER O", ["0 1", "2"]),
        ("O I-PER I-PER I-LOC", ["1 2", "3"]),
        ("S-PER B-PER E-PER S-PER", ["0", "1 2", "3"]),
        ("B-PER L-PER U-PER O", ["0 1", "2"]),
        ("PER PER O PER", ["0 1", "3"]),
    ],
)
def test_spans_follow_the_scheme(tags, expected):
    assert texts(read_in_parts(tags.split(), 4)) == expected


def read_in_parts(tags, step):
    labels = sorted({*tags, "O"})
    text = " ".join(str(number % 10) for number in range(len(tags)))
    places = [(2 * number, 2 * number + 1) for number in range(len(tags))]
    logits = 9 * np.eye(len(labels))[[labels.index(tag) for tag in tags]]
    reader, found = EntityReader(text, TagChooser(labels)), []
    for start in range(0, len(tags), step):
        found += reader.read(places[start : start + step], logits[start : start + step])
        found += reader.read([], logits[:0])
    return found + reader.finish()


@given(
    tags=st.lists(st.sampled_from(["O", "B-A", "I-A", "E-A", "S-A", "I-B"]), min_size=1),
    step=st.integers(1, 5),
)
def test_where_a_window_ends_changes_no_entity(tags, step):
    found = [(e.label, e.start // 2, (e.end + 1) // 2) for e in read_in_parts(tags, step)]
    assert found == spans(tags)


@given(text=any_text)
@settings(max_examples=80)
def test_offsets_slice_to_their_text(tag, text):
    entities = tag(text)
    utf16 = text.encode("utf-16-le", "surrogatepass")
    for entity in entities:
        assert entity.text == text[entity.start : entity.end] == entity.text.strip() != ""
        units = utf16[2 * entity.start_utf16 : 2 * entity.end_utf16]
        assert units == entity.text.encode("utf-16-le", "surrogatepass")
    assert all(a.end <= b.start for a, b in pairwise(entities))
    assert [(e.start, e.end) for e in tag.stream(text)] == [(e.start, e.end) for e in entities]


@given(parts=st.lists(st.integers(0, 60), max_size=6), size=st.integers(1, 24), fill=st.booleans())
def test_windows_keep_each_token_once_and_in_context(parts, size, fill):
    numbers, total = iter(range(999)), sum(parts)
    items = ([next(numbers) for _ in range(n)] for n in parts)
    windows = list(sliding_windows(items, size, fill_last=fill))
    assert [item for window, kept in windows for item in window[kept]] == list(range(total))
    for window, kept in windows:
        assert len(window) == min(size, total) or (not fill and window is windows[-1][0])
        for item in window[kept]:
            assert window[0] <= max(0, item - size // 8)
            assert window[-1] >= min(total - 1, item + size // 8)


@pytest.mark.parametrize("before", range(tiny.MAX_LENGTH - 12, tiny.MAX_LENGTH))
def test_an_entity_on_a_window_edge_is_found_once(by_initial, before):
    tag, _ = by_initial
    assert texts(tag("a " * before + "Qabc Z Zed" + " a" * 60)) == ["Qabc Z Zed"]


def test_a_name_in_the_last_line_of_a_long_text(by_initial):
    tag, _ = by_initial
    text = "🙂 some words here\n" * 5000 + "Signed, Qa Zb"
    assert len(text) > 2 * windows.PART_CHARACTERS
    (entity,) = tag(text)
    assert (entity.text, entity.end, entity.end_utf16) == ("Qa Zb", len(text), len(text) + 5000)


def test_a_stream_does_only_the_work_that_is_asked_for(by_initial):
    tag, calls = by_initial
    assert next(tag.stream("Qa " + "a " * 100_000)).text == "Qa"
    assert len(calls) == 1


@pytest.mark.parametrize("text", ["word " * 9000, "字" * 45_000, "a\n" * 30_000, ""])
def test_parts_are_bounded_and_cut_between_words(tag, text):
    parts = list(text_parts(text))
    assert "".join(part for _, part in parts) == text
    assert all(text.startswith(part, at) and len(part) <= 20_000 for at, part in parts)
    assert [i for _, part in parts for i in tag.tokenizer.ids(part)] == tag.tokenizer.ids(text)


def test_split_words_get_one_tag_each(by_initial):
    tag, _ = by_initial
    words = ["Q.S.", "\u200b", "a", "Zed", *["a"] * 99, "Q"]
    assert tag.tag_words([words, []]) == [["B-PER", "O", "O", "I-PER", *["O"] * 99, "B-PER"], []]
    with pytest.raises(edgebert.InputError, match="list of words"):
        tag.tag_words(["not split"])


def entities_of(tagged):
    """`(|B 555 )` is the text "(555)", whose first word is tagged B. `_` stands for a space."""
    labels, text, places, tags = ["O", "B", "I"], "", [], []
    for word, _, tag in (one.partition("|") for one in tagged.split()):
        text += word.replace("_", " ")
        places.append((len(text) - len(word.lstrip("_")), len(text)))
        tags.append(labels.index(tag or "O"))
    reader = EntityReader(text, TagChooser(labels))
    return texts(reader.read(places, np.eye(3)[tags]) + reader.finish())


@pytest.mark.parametrize(
    ("tagged", "expected"),
    [
        ("Paris|B ,|I _.|B _--|B", ["Paris"]),
        ("Ada|B 's|B _McDonald|B 's|I", ["Ada", "McDonald's"]),
        ("Smith|B _&|I _Sons|I .|I", ["Smith & Sons"]),
        ('"|B Paris "', ["Paris"]),
        ("(|B 555 ) _123-4567|I .|I", ["(555) 123-4567"]),
        ("Congo|B _(|I Kinshasa|I )|I", ["Congo (Kinshasa)"]),
        ("$|B 4,310.75 _or _$ 5|B _or _+|B 49", ["$4,310.75", "5", "+49"]),
        ("C|B ++|I _5|B _%|I", ["C++", "5 %"]),
        ("al-|B Qaeda _ex- Google|B", ["al-Qaeda", "Google"]),
        ("Paris|B /|I Berlin|B", ["Paris", "Berlin"]),
    ],
)
def test_punctuation_is_kept_only_where_it_belongs(tagged, expected):
    assert entities_of(tagged) == expected


def test_a_tagger_with_no_o_tags_punctuation_too():
    reader = EntityReader("Go!", TagChooser(["VERB", "PUNCT"]))
    assert texts(reader.read([(0, 2), (2, 3)], np.eye(2)) + reader.finish()) == ["Go", "!"]


def test_only_a_words_first_token_counts(by_initial):
    tag, _ = by_initial
    assert texts(tag("Qa-Qb Z. Za'Xb, Qa's Qa/Qb")) == ["Qa-Qb Z. Za'Xb", "Qa", "Qa", "Qb"]


@pytest.mark.parametrize("unit", ["sentence", "paragraph", "window"])
def test_decomposed_accents_give_the_same_rows_and_entities(by_initial, unit):
    tag, calls = by_initial
    text = "é é Qé Zé. 한국 Qé"
    composed, decomposed = tag(text, unit=unit), tag(unicodedata.normalize("NFD", text), unit=unit)
    assert calls[0] == calls[1]
    assert texts(composed) == ["Qé Zé", "Qé"]
    assert texts(decomposed) == [unicodedata.normalize("NFD", one) for one in texts(composed)]


def test_the_unit_is_what_the_model_reads_at_once(by_initial):
    tag, calls = by_initial
    text = "Qa\nZb\n\nIt is by Qa\r\nZb. So it is."
    assert texts(tag(text)) == texts(tag(text, unit="paragraph")) == ["Qa", "Zb", "Qa\r\nZb"]
    assert texts(tag(text, unit="window")) == ["Qa\nZb", "Qa\r\nZb"]
    assert list(map(len, calls)) == [4, 3, 1]
    with pytest.raises(edgebert.InputError, match="'paragraph'"):
        tag.stream(text, unit="line")


def test_a_document_gives_what_its_sentences_give(tag):
    parts = ["Ada Lovelace moved to Paris.", "It was (they say) in May!", "Who knew?"]
    alone = [(e.text, e.label) for entities in tag.batch(parts) for e in entities]
    assert [(e.text, e.label) for e in tag("  ".join(parts))] == alone != []


def test_redaction_replaces_entities_and_keeps_line_ends(by_initial):
    tag, _ = by_initial
    text = "It is by Qa\r\nZb, near Xyz.\r\n"
    assert tag.redact(text) == "It is by [PER]\r\n, near [LOC].\r\n"
    assert tag.redact(text, labels=["LOC"]) == "It is by Qa\r\nZb, near [LOC].\r\n"
    assert tag.redact(text, threshold=0.5) == "It is by [PER]\r\n, near Xyz.\r\n"


def test_a_sure_name_is_hidden_where_it_is_repeated_with_less_to_go_on(tag, monkeypatch):
    faint, none = np.log([0.999, 1e-3, 1e-9, 1e-9, 1e-9]), np.float32([20, 0, 0, 0, 0])
    first_words = [
        np.float32([0, 9, 0, 0, 0]),
        faint,
        faint,
        none,
        np.float32([0, 9, 0, 0, 0]),
        none,
    ]

    def run(rows):
        both = zip(rows, first_words, strict=True)
        return [np.array([none, first, *[none] * (len(row.ids) - 2)]) for row, first in both]

    monkeypatch.setattr(tag._engine._choice.engine, "run", run)
    assert tag.redact("The left. the left. ada left. the end. Qzx left. qzx too.") == (
        "[PER] left. [PER] left. ada left. the end. [PER] left. [PER] too."
    )


def test_a_type_is_hidden_where_it_has_a_fair_share_of_the_chance():
    choose = TagChooser(["O", "PER", "LOC"], {"PER"})
    chances = [[0.01, 0.29, 0.7], [0.01, 0.02, 0.97], [0.97, 0.02, 0.01], [0.998, 0.001, 0.001]]
    assert [label for _, label in choose(np.log(chances), 0.01)[0]] == ["PER", "", "PER", ""]


@pytest.mark.parametrize("labels", [["PERSON"], ["PER", "B-LOC"], [], "PER"])
def test_a_type_that_the_model_lacks_is_refused(tag, labels):
    with pytest.raises(edgebert.InputError, match="It has LOC, PER"):
        tag.redact("Ada", labels=labels)
