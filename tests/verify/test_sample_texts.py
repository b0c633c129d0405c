import re
import statistics

from edgebert_converters.built_in import sample_pairs, sample_texts


def test_texts_are_many_distinct_and_trimmed():
    texts = sample_texts()
    assert len(set(texts)) == len(texts) >= 450
    assert all(text and text == text.strip() for text in texts)


def test_each_half_mixes_lengths_scripts_and_letter_case():
    texts = sample_texts()
    for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
        lengths = [len(text.split()) for text in half]
        assert min(lengths) == 1
        assert 8 <= statistics.median(lengths) <= 30
        assert sum(length >= 80 for length in lengths) >= 3
        assert sum(not text.isascii() for text in half) >= 15
        assert sum(text.isupper() for text in half) >= 3
        assert sum(text.islower() for text in half) >= 10


def test_addresses_are_reserved_for_examples():
    hosts = re.findall(r"(?:://|\w@)([\w.]*\w)", " ".join(sample_texts()))
    assert set(hosts) == {"example.com"}


def test_each_first_text_has_a_related_and_a_mismatched_partner():
    pairs = sample_pairs()
    assert len(set(pairs)) == len(pairs) >= 230
    assert all(first and second for first, second in pairs)
    assert len({first for first, _ in pairs}) * 2 == len(pairs)


def test_callers_get_their_own_list_in_the_same_order():
    first = sample_texts()
    expected = first.copy()
    first.clear()
    assert sample_texts() == expected
