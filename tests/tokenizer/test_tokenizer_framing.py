"""Special tokens, truncation, the properties, bad input and sharing between threads."""

import itertools
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tokenizer_samples import ALBERT, CASED, assert_same_encoding, both_from, ours, small_document

from edgebert_runtime.errors import InputError
from edgebert_runtime.tokenizer import Tokenizer, memo


@pytest.fixture
def tokenizer():
    return both_from(small_document())[0]


@pytest.mark.parametrize("changes", [{}, {"post_processor": None}])
def test_truncation_is_longest_first(changes):
    tokenizer, reference = both_from(small_document(**changes))
    for limit, first, second in itertools.product(range(3, 11), range(9), [None, *range(9)]):
        text, pair = "a " * first, None if second is None else "b " * second
        reference.enable_truncation(limit)
        expected = reference.encode(text, pair)
        encoding = tokenizer.encode(text, pair, max_length=limit)
        assert_same_encoding(encoding, expected)
        assert encoding.truncated == (len(tokenizer.encode(text, pair).ids) > limit)
        pair_ids = None if pair is None else tokenizer.ids(pair)
        framed = tokenizer.frame(tokenizer.ids(text), pair_ids, max_length=limit)
        assert framed == (expected.ids, expected.type_ids, encoding.truncated)


def test_padding_and_truncation_in_the_file_are_ignored():
    _, reference = both_from(small_document())
    reference.enable_truncation(4)
    reference.enable_padding(length=20)
    tokenizer, _ = both_from(json.loads(reference.to_str()))
    assert tokenizer.encode("a b a b").ids == [2, 5, 6, 5, 6, 3]


@pytest.mark.parametrize(
    ("model", "size", "unk_id", "kind", "lowercase"),
    [(CASED, 28996, 100, "wordpiece", False), (ALBERT, 30000, 1, "unigram", True)],
)
def test_properties(model, size, unk_id, kind, lowercase):
    tokenizer = ours(model)
    assert (tokenizer.vocab_size, tokenizer.pad_id, tokenizer.unk_id) == (size, 0, unk_id)
    assert tokenizer.prefix_length == 1
    assert (tokenizer.special_count(False), tokenizer.special_count(True)) == (2, 3)
    description = json.loads(json.dumps(tokenizer.description))
    assert (description["kind"], description["lowercase"]) == (kind, lowercase)


@pytest.mark.parametrize("value", [b"secret", ["secret"], 3, float("nan")])
def test_anything_but_a_string_is_refused_without_quoting_it(tokenizer, value):
    for call in (tokenizer.encode, tokenizer.ids, tokenizer.pieces):
        with pytest.raises(InputError, match="must be a str") as caught:
            call(value)
        assert "secret" not in str(caught.value)
    with pytest.raises(InputError, match="must be a str"):
        tokenizer.encode("a", value)


@pytest.mark.parametrize("limit", [2, -1, 8.0, "8"])
def test_a_limit_must_hold_the_special_tokens(tokenizer, limit):
    with pytest.raises(InputError, match="at least 3"):
        tokenizer.encode("a", "b", max_length=limit)


def test_changing_a_result_does_not_change_the_next(tokenizer):
    for result in (tokenizer.ids("aab"), *tokenizer.pieces("aab"), *tokenizer.frame([])[:2]):
        result.clear()
    assert tokenizer.encode("aab").ids == [2, 5, 13, 3]


def test_the_cache_is_bounded():
    lengths = memo.Memo(len)
    for number in range(memo.MOST_ENTRIES + 10):
        assert lengths[str(number)] == len(str(number))
    assert lengths["a" * 1000] == 1000
    assert len(lengths) == 10


def test_threads_share_a_tokenizer_while_its_cache_turns_over(monkeypatch):
    samples = [" ".join(f"wörd{n * k}" for k in range(30)) for n in range(40)]
    expected = list(map(ours(ALBERT).pieces, samples))
    monkeypatch.setattr(memo, "MOST_ENTRIES", 8)
    fresh = Tokenizer.from_bytes(ours(ALBERT).to_bytes())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(fresh.pieces, samples)) == expected
    finally:
        sys.setswitchinterval(interval)
