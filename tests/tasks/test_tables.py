"""Data frames, given where a list of texts belongs."""

import pandas as pd
import pytest

import edgebert
from edgebert import InputError


def test_a_table_is_refused_and_a_missing_text_is_named(task_file):
    embed, tag = edgebert.load(task_file("bare")), edgebert.load(task_file("tagging"))
    frame = pd.DataFrame({"text": ["a", None, "b"]})
    features = edgebert.pipeline("feature-extraction", embed)
    for call in (
        embed.batch,
        embed.encode,
        tag.redactions,
        features,
        lambda x: edgebert.Corpus(embed, x),
    ):
        with pytest.raises(InputError, match="Pass one column"):
            call(frame)
        for column in (frame["text"], frame["text"].astype("string")):
            with pytest.raises(InputError, match="Row 1 of"):
                call(column)
