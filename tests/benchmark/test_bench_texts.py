"""Which texts are timed, and how each task's model is called with them."""

import pytest
from bench_samples import CLASSIFIER, TAGGER

import edgebert
from edgebert.benchmark.measuring import prepare
from edgebert.benchmark.one_round import run_round
from edgebert.benchmark.results import Setup
from edgebert.benchmark.workload import Sample, built_in_workload, draw_sample, own_workload
from edgebert_converters.calls import Input
from edgebert_converters.tasks import TASKS
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.tasks import TASKS as FILE_TASKS

TOKENIZER = ModelFile.read(CLASSIFIER).tokenizer()
CALLS = {task.model.__name__: task.commands.calls for task in TASKS.values()}


def of_length(tokens):
    return Input("a " * (tokens - 2))


def workload_of(inputs, kind=edgebert.Classifier):
    return own_workload(Sample("mine.txt", inputs), CALLS[kind.__name__], TOKENIZER, 100)


def test_texts_fall_into_bands_by_their_tokens():
    workload = workload_of(list(map(of_length, [101, 3, 16, 17, 9, 65, 100, 900, 500])))
    found = [(band.up_to_tokens, band.median_tokens, len(band.inputs)) for band in workload.bands]
    assert found == [(16, 9, 3), (32, 17, 1), (100, 65, 2), (None, 500, 3)]


@pytest.mark.parametrize("kind", [edgebert.Classifier, edgebert.Answerer, edgebert.MaskFiller])
def test_built_in_texts_have_the_stated_lengths(kind):
    for band in built_in_workload(CALLS[kind.__name__], TOKENIZER, 200).bands[1:]:
        lengths = {len(TOKENIZER.encode(*entry).ids) for entry in band.inputs}
        assert lengths == {band.up_to_tokens}
    assert band.up_to_tokens == 200


def test_throughput_keeps_the_mix_of_lengths():
    workload = workload_of([of_length(5)] * 75 + [of_length(40)] * 25)
    assert (len(workload.mixed), workload.mixed.count(of_length(40))) == (32, 8)
    assert workload.batch_sizes == [1, 8, 32]
    assert workload_of([of_length(250)]).batch_sizes == [1, 4]


def test_a_large_file_is_sampled_throughout_and_always_alike():
    rows = [Input(str(number)) for number in range(5000)]
    sample = draw_sample("big.txt", [Input(" "), *rows])
    assert len(sample.inputs) == 1000
    assert 400 < sum(int(entry.text) >= 2500 for entry in sample.inputs) < 600
    assert sample == draw_sample("big.txt", rows)


def test_pairs_go_to_the_models_that_read_them():
    pairs = [Input("a", "a " * 20)]
    classified, tagged = workload_of(pairs), workload_of(pairs, edgebert.Tagger)
    assert (classified.texts.pairs, classified.bands[0].median_tokens) == (True, 24)
    assert (tagged.texts.pairs, tagged.bands[0].median_tokens) == (False, 3)
    assert classified.texts.hash != tagged.texts.hash
    with pytest.raises(edgebert.InputError, match="--pair-column"):
        workload_of([*pairs, Input("a")], edgebert.Answerer)


def test_a_mask_is_added_only_where_there_is_none():
    (band,) = workload_of([Input("a <mask>"), Input("a")], edgebert.MaskFiller).bands
    assert band.inputs == [Input("a <mask>"), Input("[MASK] a")]


@pytest.mark.parametrize("task", [*FILE_TASKS, "reranking"])
def test_a_round_runs_the_model_of_every_task(task, tiny_checkpoint, tmp_path):
    path = {"classification": CLASSIFIER, "tagging": TAGGER}.get(task)
    if path is None:
        path, head = tmp_path / "model.ebert", "bare" if task == "embedding" else task
        edgebert.convert(tiny_checkpoint("bert", head), path, task=task, precision="fp32")
    subject = prepare("model", path, None)
    assert subject.facts.task == task
    measured = run_round(path, Setup("cpu", "onnxruntime", 1), subject.workload, 0)
    blocks = [*measured.by_band, *measured.by_batch_size]
    assert len(blocks) == len(subject.workload.bands) + 3
    assert all(0 < block.tokenizing < sum(block.calls) for block in blocks)
