"""Sentences, words, windows and offsets."""
