"""Programs written for a release, and the files and pickles that it wrote, keep working."""

import copy
import json
import pickle
from pathlib import Path

import interface
import pytest
from record_release import MODELS, USES, content

import edgebert
from edgebert_runtime.engines.registry import ENGINES

RELEASE = Path(__file__).parents[1] / "fixtures" / "release1"  # commit 4297ed9
INTERFACE = json.loads((RELEASE / "interface.json").read_text())
RESULTS = json.loads((RELEASE / "results.json").read_text())
PICKLES = pickle.loads((RELEASE / "pickles.pickle").read_bytes())


def assert_holds(found, expected, tolerance, path="result"):
    """`found` may have gained fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, tolerance, f"{path}.{name}")
    elif isinstance(expected, list):
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, tolerance, f"{path}[{place}]")
    else:
        assert found == pytest.approx(expected, abs=tolerance), path


def test_the_public_names_and_the_flags_have_only_been_added_to():
    assert list(interface.breaks(INTERFACE, interface.describe())) == []


KEYWORD = "KEYWORD_ONLY"


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("names", lambda names: names.pop("Span"), "edgebert.Span is gone"),
        ("names/Match/members", lambda found: found.pop("score"), "Match.score is gone"),
        ("names/VerificationError/bases", list.clear, "no longer a CheckpointError"),
        ("names/Span/parameters", list.reverse, "moved text"),
        ("names/load/parameters", list.pop, "lost cache_dir"),
        ("names/load/parameters", lambda found: found.append(["x", KEYWORD, None]), "now needs x"),
        ("names/load/parameters", lambda found: found[0].__setitem__(1, KEYWORD), "another way"),
        ("names/load/parameters", lambda found: found[1].__setitem__(2, "0"), "default of device"),
        ("commands", lambda commands: commands.pop("run"), "run is gone"),
        ("commands/convert", lambda flags: flags.pop("-o"), "convert lost -o"),
        ("commands/convert/--precision/choices", list.pop, "accepts less"),
        ("commands/convert/--data", lambda flag: flag.update(required=True), "now needs --data"),
        ("commands/convert/--data", lambda flag: flag.update(values=2), "number of values"),
        ("commands/convert/--data", lambda flag: flag.update(default="0"), "changed its default"),
        ("commands/convert/--target", lambda flag: flag.update(repeats=False), "no longer repeats"),
    ],
)
def test_that_check_sees_each_kind_of_break(path, change, message):
    part = changed = copy.deepcopy(INTERFACE)
    for key in path.split("/"):
        part = part[key]
    change(part)
    assert any(message in found for found in interface.breaks(INTERFACE, changed))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", MODELS)
def test_a_file_of_each_task_gives_the_same_results(name, engine):
    model = edgebert.load(RELEASE / f"{name}.ebert", engine=engine)
    assert (type(model).__name__, model.info["format_version"]) == (name, 2)
    assert_holds(content(MODELS[name][-1](model)), RESULTS[name], 0.1)


@pytest.mark.parametrize("name", [name for name in RESULTS if name not in USES])
def test_a_pickled_result_loads(name):
    result = pickle.loads(PICKLES[name])
    assert_holds(content(result), RESULTS[name], 0)
    assert repr(copy.deepcopy(result)) == repr(result)


@pytest.mark.parametrize("name", USES)
def test_a_pickled_tokenizer_corpus_or_zero_shot_works(name, monkeypatch):
    monkeypatch.chdir(RELEASE)
    assert_holds(content(USES[name](pickle.loads(PICKLES[name]))), RESULTS[name], 1e-3)


@pytest.mark.parametrize("name", MODELS)
def test_a_pickled_model_works(name, monkeypatch):
    monkeypatch.chdir(RELEASE)
    model = pickle.loads(PICKLES[f"{name} model"])
    assert model.engine == "numpy"
    assert_holds(content(MODELS[name][-1](model)), RESULTS[name], 1e-3)
