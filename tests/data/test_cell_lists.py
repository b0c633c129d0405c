"""Lists in a table's cells, in the forms that pandas writes."""

import json

import numpy as np
import pandas as pd
import pytest

from edgebert_converters.data import read_examples
from edgebert_converters.data.questions import read_choices, read_questions
from edgebert_runtime.errors import InputError
from edgebert_runtime.read_options import ReadOptions

CONTAINERS = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "array": np.array,
    "scalars": lambda items: list(np.array(items)),
    "tuple of scalars": lambda items: tuple(np.array(items)),
    "json": json.dumps,
}
DAMAGED = [
    "['x', 'y",
    '["x", "y"',
    "('x', 'y",
    "['x', 'y', ...]",
    "[np.str_('x'), np.st",
    "[np.load('x'), open('y')]",
    "[[0, 1, 'PER'], [2,",
    "[{'start': 0, 'e",
    "[1, 2",
    np.array(["x"] * 1001),
    np.zeros(1001),
]


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
        return tmp_path / "a.csv"

    return save


def labels(path):
    return [example.label for example in read_examples(path, labelled=True)]


@pytest.mark.parametrize("form", CONTAINERS)
def test_labels_in_any_container(saved, form):
    rows = [["it's", "array([x"], ["y"], []]
    found = labels(saved(text=list("abc"), labels=list(map(CONTAINERS[form], rows))))
    assert list(map(sorted, found)) == list(map(sorted, rows))


def test_words_and_ids_as_numpy_scalars(saved):
    path = saved(tokens=[list(np.array(["Mara", "left"]))], ner_tags=[list(np.array([1, 0]))])
    (example,) = read_examples(path, labelled=True)
    assert (example.words, example.tags) == (("Mara", "left"), ("1", "0"))


def test_labels_that_only_look_like_lists_stay_whole(saved):
    names = ["[other]", "[1] first", "[0, 10)", "[1...5]", "(1, 2)", '("so-called")', "[[a]]"]
    assert labels(saved(text=list("abcdefg"), label=names)) == names


@pytest.mark.parametrize("cell", DAMAGED, ids=lambda cell: str(cell)[:12])
def test_a_damaged_list_is_refused_where_it_is_needed(saved, cell):
    path = saved(text=["a", "b"], labels=["x", cell])
    with pytest.raises(InputError, match="Line 3: A list is cut short"):
        labels(path)
    assert [example.text for example in read_examples(path)] == ["a", "b"]

    question = {"question": ["Who?"], "context": ["Mara left."]}
    for read in (
        lambda: read_examples(saved(tokens=[cell], ner_tags=[["O"]])),
        lambda: read_examples(saved(tokens=[["a"]], ner_tags=[cell]), labelled=True),
        lambda: read_questions(saved(**question, answers=[cell]), ReadOptions()),
        lambda: read_choices(saved(**question, options=[cell]), ReadOptions()),
    ):
        with pytest.raises(InputError, match="Line 2: A list is cut short"):
            list(read())


def test_parquet_gives_sparse_categories_as_json_does(tmp_path):
    rows = pd.DataFrame({"text": list("abc"), "cats": [{"x": 1.0}, {"y": 1.0}, {}]})
    rows.to_parquet(tmp_path / "a.parquet")
    rows.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    for path in tmp_path.iterdir():
        assert [example.label for example in read_examples(path)] == ["x", "y", None]
