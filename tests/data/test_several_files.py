import pytest
from reading import rows

from edgebert._data import data_files, examples_in, labelled_examples
from edgebert.cli import arguments
from edgebert_converters.data import Files, ReadOptions
from edgebert_runtime.errors import InputError


def parse(*words):
    parser = arguments.Parser()
    parser.add_argument("texts", nargs="*")
    arguments.add_data(parser, "texts")
    arguments.add_output_file(parser)
    arguments.add_engine(parser)
    arguments.add_targets(parser)
    return parser.parse_intermixed_args(["-o", "out", *words])


def test_each_file_is_read_with_its_own_columns(tmp_path):
    a, b = tmp_path / "a.csv", tmp_path / "b.jsonl"
    a.write_text("label,text\nx,one\n")
    b.write_text('{"review": "two", "sentiment": "y"}\n')
    data = parse("--data", str(a), "--data", str(b)).data
    assert rows(examples_in(data, ReadOptions(), labelled=True)) == [("one", "x"), ("two", "y")]
    assert data_files(data) == [str(a), str(b)]
    b.write_text("")
    with pytest.raises(InputError, match=r"b\.jsonl.*no examples"):
        list(examples_in(data, ReadOptions(), labelled=True))


def test_questions_may_come_from_several_files(tmp_path):
    for name in ("Ada", "Eve"):
        (tmp_path / name).write_text(f"question,context,answer\nWho?,{name} left.,{name}\n")
    data = Files([tmp_path / "Ada", tmp_path / "Eve"])
    examples = labelled_examples(data, ReadOptions(), answering=False)
    assert [each.answers[0].text for each in examples] == ["Ada", "Eve"]


@pytest.mark.parametrize("words", ["--output b", "--device cpu --device gpu"])
def test_a_flag_that_takes_one_value_is_refused_when_repeated(capsys, words):
    with pytest.raises(SystemExit):
        parse(*words.split())
    assert "given twice" in capsys.readouterr().err


def test_texts_and_lists_may_be_repeated():
    options = parse("a", "--target", "qnn", "b", "--target", "webgpu", "--data", "-")
    assert (options.texts, options.targets, options.data) == (["a", "b"], ["qnn", "webgpu"], "-")
