"""The one reader of users' data files: text, CSV, TSV, JSON, JSON Lines, xlsx and CoNLL."""

from edgebert_runtime.read_options import FORMATS, ReadOptions

from .example import Example, GoldAnswer, Record
from .labels import LabelMatcher, label_number
from .questions import read_choices, read_questions
from .reader import Files, read_examples, read_records, read_text

__all__ = [
    "FORMATS",
    "Example",
    "Files",
    "GoldAnswer",
    "LabelMatcher",
    "ReadOptions",
    "Record",
    "label_number",
    "read_choices",
    "read_examples",
    "read_questions",
    "read_records",
    "read_text",
]
