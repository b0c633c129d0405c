"""The one reader of users' data files: text, CSV, TSV, JSON, JSON Lines, xlsx and CoNLL."""

from .example import FORMATS, Example, ReadOptions
from .labels import LabelMatcher, label_number
from .reader import read_examples

__all__ = ["FORMATS", "Example", "LabelMatcher", "ReadOptions", "label_number", "read_examples"]
