import numpy as np
import pytest

import edgebert

NO_ENTITY = [20, 0, 0, 0, 0]
# By a word's first token. The labels are O, B-PER, I-PER, B-LOC and I-LOC.
LOGITS = {"Q": [0, 9, 0, 0, 0], "Z": [0, 0, 9, 0, 0], "X": [0, 0, 0, 9, 0]}


@pytest.fixture
def rows():
    """All that the scripted tagger's engine was given."""
    return []


@pytest.fixture
def tag(tiny_file, monkeypatch, rows):
    """A tagger for which Q starts a person, Z continues one, and X starts a place."""
    with edgebert.Tagger(tiny_file("bert", "tagging"), threads=1) as model:
        table = np.tile(np.float32(NO_ENTITY), (model.tokenizer.vocab_size, 1))
        for token, logits in LOGITS.items():
            table[model.tokenizer.ids(token)] = logits

        def run(batch):
            rows.extend(batch)
            return [table[row.ids] for row in batch]

        monkeypatch.setattr(model._engine._choice.engine, "run", run)
        monkeypatch.setattr(model, "recase", False)
        yield model
