"""`fit`, and the files that it writes."""

import csv
import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import edgebert
import tiny
from edgebert import CheckpointError, InputError, ModelFileError
from edgebert_runtime.engines.openvino_engine import shared_core
from edgebert_runtime.engines.registry import ENGINES
from edgebert_runtime.format.modelfile import ModelFile

FIXTURES = Path(__file__).parents[1] / "fixtures"
EMBEDDER = FIXTURES / "release1" / "Embedder.ebert"
WORDS = [word for word in tiny.vocabulary()[-400:] if word.islower() and len(word) > 2]
TOPICS = {name: WORDS[4 * at : 4 * at + 4] for at, name in enumerate(["1", "2", "10", "other"])}


def sentence(chooser, *topics):
    return " ".join(word for topic in topics for word in chooser.choices(TOPICS[topic], k=6))


def rows(count=20, seed=0, topics=("1", "2", "10")):
    chooser = random.Random(seed)
    return [(sentence(chooser, topic), topic) for topic in topics for _ in range(count)]


def texts(found):
    return [text for text, _ in found]


def write_csv(path, found):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("text", "label"), *found])
    return path


@pytest.fixture(scope="module")
def embedder(tiny_checkpoint, tmp_path_factory):
    """With all that may follow an encoder: a prompt that pooling skips, and a dense layer."""
    folder = tmp_path_factory.mktemp("embedder") / "checkpoint"
    shutil.copytree(tiny_checkpoint("bert", "bare"), folder)
    pooling = {"pooling_mode_mean_tokens": True, "include_prompt": False}
    tiny.save_sentence_modules(folder, pooling, dense=[(24, "Tanh")])
    prompts = {"prompts": {"query": "a query: "}, "default_prompt_name": "query"}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    edgebert.convert(folder, path := folder.with_suffix(".ebert"))
    return path


@pytest.fixture(scope="module")
def fitted(embedder):
    path = embedder.with_name("fitted.ebert")
    return path, edgebert.fit(embedder, path, data=rows())


@pytest.fixture
def fit(embedder, tmp_path):
    def run(data, model=embedder, **options):
        report = edgebert.fit(model, tmp_path / "fitted.ebert", data=data, **options)
        return edgebert.Classifier(tmp_path / "fitted.ebert"), report

    return run


@pytest.mark.parametrize("engine", ENGINES)
def test_it_labels_new_text_on_every_engine(fitted, engine):
    classify, new = edgebert.load(fitted[0], engine=engine), rows(seed=1)
    assert isinstance(classify, edgebert.Classifier)
    assert classify.labels == ("1", "2", "10")
    found = classify.batch(texts(new))
    assert np.mean([one.label == label for one, (_, label) in zip(found, new, strict=True)]) > 0.9
    assert found[7].scores == pytest.approx(classify(new[7][0]).scores, abs=1e-5)


def test_the_report_holds_plain_values(fitted):
    report = json.loads(json.dumps(fitted[1].to_dict()))
    assert report["accuracy"] > 0.9
    assert report["labels"] == {"1": 20, "2": 20, "10": 20}
    assert report["texts"] == report["cross_validated_texts"] == 60


def test_the_report_names_the_labels_that_are_confused(fit):
    _, report = fit([*rows(), *((text, "twin") for text in texts(rows(seed=2, topics=["2"])))])
    assert {report.confusions[0].label, report.confusions[0].predicted} == {"2", "twin"}
    assert sum(one.count for one in report.confusions) == round(
        report.texts * (1 - report.accuracy)
    )


def test_only_the_fitted_file_needs_the_new_version(embedder, fitted):
    before, after = ModelFile.read(embedder), ModelFile.read(fitted[0])
    assert (before.manifest["format_version"], after.manifest["format_version"]) == (2, 3)
    assert before.members == after.members
    assert before.manifest["hash"] != after.manifest["hash"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_file_of_version_3_gives_the_same_results(engine):
    expected = json.loads((FIXTURES / "format3.json").read_text())
    classify = edgebert.Classifier(FIXTURES / "format3-classifier.ebert", engine=engine)
    found = classify(expected["text"])
    assert classify.info["format_version"] == 3
    assert found.scores == pytest.approx(expected["scores"], abs=0.05)
    assert found.familiarity == pytest.approx(expected["familiarity"], abs=0.1)


def test_a_fitted_file_can_be_fitted_again(fit, fitted, tmp_path):
    fit(rows(), model=fitted[0].read_bytes())
    assert (tmp_path / "fitted.ebert").read_bytes() == fitted[0].read_bytes()


def test_a_later_row_corrects_an_earlier_one(fit):
    text = rows()[0][0]
    classify, report = fit([*rows(), {"text": text, "label": 2}])
    assert classify(text).label == "2"
    assert report.texts == 60
    assert "The last row holds" in report.notes[0]


@pytest.mark.parametrize(
    ("written", "labels", "note"),
    [
        (["1.0", "1", "2.00E+00", "2"], ["1", "2"], None),
        (["1.0", "1.0", "v2", "v2"], ["1.0", "v2"], None),
        (["01", "01", "02", "02"], ["01", "02"], None),
        (["0", "０", "café", "cafe\u0301"], ["0", "café"], "taken for one label"),
        (["0", "0", "1", "1", "#DIV/0!"], ["0", "1", "#DIV/0!"], "missing values: '#DIV/0!'"),
    ],
)
def test_labels_are_read_as_files_write_them(fit, tmp_path, written, labels, note):
    data = write_csv(tmp_path / "rows.csv", zip(WORDS, written, strict=False))
    _, report = fit(data)
    assert set(report.labels) == set(labels)
    about_labels = [line for line in report.notes if "label" in line]
    assert [note in line for line in about_labels] == [True] * bool(note)


def test_a_row_with_no_text_is_counted_and_needs_no_label(fit, tmp_path):
    from_file = write_csv(tmp_path / "rows.csv", [*rows(2), (" ", "1")])
    for data in (from_file, [*rows(2), ("", [])]):
        _, report = fit(data)
        assert (report.texts, report.problem) == (6, "single_label")
        assert "1 of the rows have no text, and were left out." in report.notes


def test_a_label_is_learned_from_its_name_too(fit):
    name = "_".join(TOPICS["other"])
    classify, _ = fit([*rows(), (WORDS[100], name)])
    assert classify(" ".join(TOPICS["other"])).label == name


def test_one_example_of_each_label_is_enough(fit):
    classify, report = fit(rows(1))
    assert [classify(text).label for text in texts(rows(1))] == ["1", "2", "10"]
    assert report.accuracy is classify("a").familiarity is classify("a").out_of_scope is None
    assert "cannot" in report.notes[0]


def test_several_labels_or_none(fit):
    def made(seed):
        chooser = random.Random(seed)
        sets = [[], ["1"], ["2"], ["1", "2"]] * 25
        return [(sentence(chooser, *(names or ["other"])), names) for names in sets]

    classify, report = fit(made(0))
    found = classify.batch(texts(made(1)))
    assert (report.problem, report.f1 > 0.9) == ("multi_label", True)
    assert np.mean([sorted(a.labels) == b for a, (_, b) in zip(found, made(1), strict=True)]) > 0.85


def test_unrelated_text_is_out_of_scope(fitted):
    classify = edgebert.Classifier(fitted[0])
    known, other = texts(rows(seed=1)), texts(rows(topics=["other"]))
    assert np.mean([one.out_of_scope for one in classify.batch(known)]) < 0.2
    assert np.mean([one.out_of_scope for one in classify.batch(other)]) > 0.9
    assert 0.3 < np.mean([one.familiarity for one in classify.batch(known)]) < 0.7
    assert classify(other[0], min_familiarity=0).out_of_scope is False
    with pytest.raises(InputError, match="min_familiarity"):
        classify("a", min_familiarity=5)


def test_windows_read_past_the_limit(fitted):
    chooser, classify = random.Random(0), edgebert.Classifier(fitted[0])
    text = sentence(chooser, *["1"] * 8, *["2"] * 40)
    cut = classify(text, windows=False)
    assert (cut.label, cut.truncated, classify(text).label) == ("1", True, "2")


def test_a_long_message_is_judged_by_the_passage_that_is_like_the_examples(fitted):
    classify, request = edgebert.Classifier(fitted[0]), rows()[25][0]
    small_talk = "🙂 Qz 42!\n\n" * 5
    found = classify(text := f"{small_talk}{request}\n\n{small_talk}")
    assert (found.label, found.out_of_scope, text[found.start : found.end]) == ("2", False, request)
    assert (found.logits, found.start_utf16) == (classify(request).logits, found.start + 5)
    assert classify(2 * small_talk).out_of_scope
    assert classify(request).start is None


def test_where_every_passage_is_in_scope_all_count(fitted):
    classify, parts = edgebert.Classifier(fitted[0]), texts(rows(1)) + texts(rows(2))[-2:]
    each = classify.batch(parts)
    assert not any(one.out_of_scope for one in each)
    mean = np.mean([one.logits for one in each], axis=0)
    assert classify("\n\n".join(parts)).logits == pytest.approx(mean, abs=1e-5)


def test_examples_that_are_long_themselves_are_read_whole(fit):
    long = [("\n\n".join([text] * 12), label) for text, label in rows(8)]
    classify, _ = fit(long)
    found = classify(long[0][0])
    assert (found.label, found.start, found.truncated) == ("1", None, False)


def test_rows_of_flags_are_read_as_from_a_file(fit):
    flags = {"1": [1, 0, 0], "2": [0, 1, 1], "10": [0, 0, 1]}
    classify, report = fit([(text, flags[label]) for text, label in rows()])
    assert (report.problem, classify.labels) == ("multi_label", ("LABEL_0", "LABEL_1", "LABEL_2"))


def test_the_command_reads_every_file_and_a_texts_last_row_holds(command, embedder, tmp_path):
    first = write_csv(tmp_path / "a.csv", rows(5, topics=("1", "2")))
    second = write_csv(tmp_path / "b.csv", [*rows(5, topics=["10"]), (rows(5)[0][0], "2")])
    flags = ("--data", first, "--data", second, "-o", tmp_path / "m.ebert", "--json")
    assert json.loads(command("fit", embedder, *flags)[1])["labels"] == {"1": 4, "2": 6, "10": 5}


def test_a_limit_that_would_change_nothing_is_refused(fitted):
    with pytest.raises(InputError, match="threshold= applies to multi-label"):
        edgebert.Classifier(fitted[0])("a", threshold=0.9)
    with pytest.raises(InputError, match="cannot tell"):
        edgebert.Classifier(FIXTURES / "format1-classifier.ebert").batch(["a"], min_familiarity=0.2)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "two different labels"),
        ([("a", "x"), ("b", "X ")], {}, "two different labels"),
        ({"a": "x"}, {}, "list of rows"),
        (["ab", "cd"], {}, "Row 1 must be"),
        ([("a", "x"), {"text": None, "label": "y"}], {}, "Row 2 must be"),
        ([("a", "x"), ("b", None)], {}, "Row 2 has a label"),
        ([("a", float("nan"))], {}, "Row 1 has a label"),
        ([("a", 0.5)], {}, "For regression"),
        ([("a", "x"), ("b", ["x", "y"])], {"problem": "single_label"}, "Row 2 needs exactly one"),
        (rows(), {"problem": "regression"}, "problem= must be"),
        (rows(), {"out_of_scope": "none"}, "No row has the label 'none'"),
        ([("a", "x"), ("b", ["x", "y"])], {"out_of_scope": "y"}, "beside another label"),
        ([(str(n), n) for n in range(2001)], {}, "2,001 different labels"),
    ],
)
def test_bad_rows_are_refused_and_nothing_is_written(fit, tmp_path, data, options, message):
    with pytest.raises(InputError, match=message):
        fit(data, **options)
    assert not (tmp_path / "fitted.ebert").exists()


def test_what_a_fitted_file_cannot_do_is_refused(fit, fitted, embedder, tmp_path):
    with pytest.raises(ModelFileError, match="needs an embedder"):
        fit(rows(), model=FIXTURES / "format1-tagger.ebert")
    with pytest.raises(InputError, match="is an input"):
        edgebert.fit(embedder, embedder, data=rows())
    with pytest.raises(InputError, match="single texts"):
        edgebert.Classifier(fitted[0])("a", pair="b")
    with pytest.raises(CheckpointError, match="made for problem="):
        edgebert.convert(fitted[0], tmp_path / "again.ebert", problem="multi_label")


def test_it_converts_again_whole_and_can_then_be_fitted_again(fitted, tmp_path):
    again, refitted = tmp_path / "again.ebert", tmp_path / "refitted.ebert"
    report = edgebert.convert(fitted[0], again, targets=["webgpu"])
    asked = [*texts(rows(3, seed=1)), "Wojciechowski flew to Ouagadougou."]
    before, after = (edgebert.Classifier(path).batch(asked) for path in (fitted[0], again))
    assert (report.measure, edgebert.load(again).info["targets"]) == ("label", ["webgpu"])
    assert [one.out_of_scope for one in after] == [one.out_of_scope for one in before]
    np.testing.assert_allclose(
        *([one.logits for one in side] for side in (before, after)), atol=0.2
    )
    edgebert.fit(again, refitted, data=rows(topics=("1", "other")))
    assert edgebert.Classifier(refitted).labels == ("1", "other")


@pytest.mark.parametrize("stored", [[], {}, {"held_out": []}, {"held_out": ["a"]}])
def test_damaged_familiarity_is_refused(fitted, stored, tmp_path):
    file = ModelFile.read(fitted[0])
    replace(file, manifest={**file.manifest, "familiarity": stored}).write(tmp_path / "m.ebert")
    with pytest.raises(ModelFileError, match="is damaged"):
        edgebert.Classifier(tmp_path / "m.ebert")


def test_rows_need_the_runtime_alone(tmp_path):
    code = (
        "import sys; sys.modules['edgebert_converters'] = None; import edgebert;"
        "edgebert.fit(*sys.argv[1:], data=[('Loved it', 'good'), ('Awful', 'bad')]);"
        "print(edgebert.Classifier(sys.argv[2])('Awful').label)"
    )
    command = [sys.executable, "-c", code, EMBEDDER, tmp_path / "fitted.ebert"]
    assert subprocess.check_output(command, text=True).strip() == "bad"


def test_the_commands_fit_run_and_score(command, embedder, tmp_path):
    data, path = write_csv(tmp_path / "a.csv", rows(topics=TOPICS)), tmp_path / "a.ebert"
    status, printed, _ = command(
        "fit", embedder, "--data", data, "-o", path, "--out-of-scope=Other"
    )
    assert (status, "3 labels" in printed, "Out of scope" in printed) == (0, True, True)
    assert "Made by" in command("inspect", path)[1]

    other = rows(seed=1, topics=["other"])[0][0]
    assert command("run", path, other)[1].startswith("(out of scope)\tfamiliarity 0.0")
    found = json.loads(command("run", path, other, "--json", "--min-familiarity", 0)[1])
    assert (found["out_of_scope"], found["familiarity"] < 0.05) == (False, True)

    new = write_csv(tmp_path / "b.csv", rows(seed=1, topics=TOPICS))
    scores = json.loads(command("eval", path, "--data", new, "--out-of-scope=other", "--json")[1])
    assert (scores["count"], scores["out_of_scope_count"]) == (60, 20)
    assert min(scores["accuracy"], scores["in_scope_kept"], scores["out_of_scope_recall"]) > 0.8


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"tokens": ["a"], "tags": ["O"]}', "these are tags"),
        ('{"text": "a", "text_pair": "b", "label": "x"}', "these are pairs"),
        ('{"text": "a", "label": 0.5}', "look like regression"),
    ],
)
def test_a_file_for_another_task_is_refused(fit, tmp_path, content, message):
    (path := tmp_path / "data.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        fit(path)


@pytest.mark.parametrize("format", ["onnx", "openvino"])
def test_an_export_holds_all_that_a_port_needs(fitted, tmp_path, format):
    """Follows the steps of docs/export.md."""

    folder = tmp_path / "export"
    edgebert.export(fitted[0], folder, format=format)
    graph = folder / ("onnx/model.onnx" if format == "onnx" else "openvino_model.xml")
    run = shared_core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    weights = load_file(folder / "dense.safetensors") | load_file(folder / "head.safetensors")
    reference = json.loads((folder / "reference.json").read_text())

    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    errors = []
    for case in reference["cases"][:5]:
        inputs = {name: np.array([case[name]]) for name in ("input_ids", "token_type_ids")}
        states = run({**inputs, "attention_mask": inputs["input_ids"] * 0 + 1})[0][0]
        vector = np.tanh(linear(states[reference["skipped_tokens"] :].mean(axis=0), "dense0"))
        logits = linear(np.exp(linear(vector / np.linalg.norm(vector), "anchors")), "output")
        assert logits == pytest.approx(case["logits"], abs=0.1)
        assert "familiarity" not in case["result"]
        errors.append(logits - case["logits"])
    assert np.sqrt(np.square(errors).mean()) < reference["rms_tolerance"]
