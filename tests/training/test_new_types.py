"""`train` on a tagger adds an entity type to those that it knows."""

import random

import pytest
import toy_tasks
from toy_tasks import FILLERS, GOOD, NAMES, QUICK, records

import edgebert

pytestmark = pytest.mark.slow

NAME = NAMES[0].capitalize()
TEXT = f"{FILLERS[0]} {NAME} {FILLERS[1]} {GOOD[0]} {FILLERS[2]}"


@pytest.fixture
def tagger(tiny_checkpoint):
    """The file and the folder of a model that finds PER."""
    return toy_tasks.teacher("tagging", tiny_checkpoint("bert", "bare"))[1:]


def with_products(names_as):
    chooser, data = random.Random(0), records("tagging", seed=3)
    for record in data:
        at = chooser.randint(0, len(record["tags"]))
        record["tags"] = [tag if tag == "O" else names_as for tag in record["tags"]]
        record["tags"].insert(at, "B-PRODUCT")
        record["tokens"].insert(at, chooser.choice(GOOD))
    return data


def trained(source, tmp_path, data):
    path = tmp_path / "m.ebert"
    report = edgebert.train(source, path, data=data, **{**QUICK, "epochs": 4})
    entities = [(entity.text, entity.label) for entity in edgebert.Tagger(path)(TEXT)]
    return entities, " ".join(report.notes)


@pytest.mark.parametrize("source", [0, 1], ids=["file", "folder"])
def test_names_that_the_data_leaves_unmarked_are_not_forgotten(tagger, tmp_path, source):
    entities, notes = trained(tagger[source], tmp_path, with_products("O"))
    assert entities == [(NAME, "PER"), (GOOD[0], "PRODUCT")]
    assert "keeps PER, and learns PRODUCT" in notes
    assert "marks no PER" in notes


def test_a_type_that_was_not_learned_is_not_hidden_by_the_known_ones(tagger, tmp_path):
    options = {**QUICK, "epochs": 1, "learning_rate": 1e-7}
    report = edgebert.train(tagger[0], tmp_path / "m.ebert", data=with_products("O"), **options)
    assert report.scores["f1"] > 0.4
    assert f"PRODUCT alone, the held-out F1 is 0%, on {report.held_out_texts} " in report.notes[-1]


def test_a_type_that_no_held_out_text_has_is_named(tagger, tmp_path):
    _, notes = trained(tagger[0], tmp_path, [*with_products("O")[:1], *records("tagging", seed=4)])
    assert "No held-out text has PRODUCT" in notes


def test_a_known_type_in_another_letter_case_is_the_same_type(tagger, tmp_path):
    entities, notes = trained(tagger[0], tmp_path, with_products("B-per"))
    assert entities == [(NAME, "PER"), (GOOD[0], "PRODUCT")]
    assert "marks no" not in notes


def test_data_with_a_scheme_of_its_own_replaces_the_head(tagger, tmp_path):
    entities, notes = trained(tagger[0], tmp_path, with_products("B-PERSON"))
    assert entities == [(NAME, "PERSON"), (GOOD[0], "PRODUCT")]
    assert "forgets PER" in notes
