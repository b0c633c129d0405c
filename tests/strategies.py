"""Texts for property tests: everyday words, and everything that Unicode allows."""

from hypothesis import strategies as st

from edgebert_converters.built_in import sample_texts

_WORDS = sorted({word for text in sample_texts()[:200] for word in text.split()})
_AWKWARD = ["🙂", "Jose\u0301", "東京タワー", "a\u200bb", "\x00", "\ud83d", "[SEP]", "\n", "  "]

sentences = st.lists(st.sampled_from(_WORDS), min_size=1, max_size=30).map(" ".join)
any_text = st.lists(st.sampled_from(_WORDS + _AWKWARD * 30) | st.text(max_size=8), max_size=40).map(
    " ".join
)
