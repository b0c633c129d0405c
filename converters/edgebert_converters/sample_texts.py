"""Moved to verify.built_in. Delete this file once nothing imports it."""

from edgebert_converters.verify.built_in import sample_pairs, sample_passages, sample_texts

__all__ = ["sample_pairs", "sample_passages", "sample_texts"]
