import json

import pytest

from edgebert_converters.data import ReadOptions, read_choices, read_examples, read_questions
from edgebert_runtime.errors import InputError

CONTEXT = "Adam met Ada. Ada left [1, 2]."


def squad(*questions):
    return json.dumps({"data": [{"paragraphs": [{"context": CONTEXT, "qas": questions}]}]})


def flat(**fields):
    return json.dumps({"title": "T", "question": "Who?", "context": CONTEXT, **fields})


def row(cells, header="answer"):
    return f"question\tcontext\t{header}\nWho?\t{CONTEXT}\t{cells}\n"


@pytest.fixture
def file(tmp_path):
    def written(content):
        (tmp_path / "data.txt").write_text(content)
        return tmp_path / "data.txt"

    return written


@pytest.mark.parametrize(
    ("content", "answers"),
    [
        (
            squad({"question": "Who?", "answers": [{"text": "Ada", "answer_start": 14}]}),
            [("Ada", 14)],
        ),
        (
            squad({"question": "Who?", "answers": [{"text": " Ada", "answer_start": 13}]}),
            [("Ada", 14)],
        ),
        (squad({"question": "Who?", "answers": [], "is_impossible": True}), []),
        (
            flat(answers={"text": ["Ada", "met"], "answer_start": [14, 5]}),
            [("Ada", 14), ("met", 5)],
        ),
        (flat(answers={"text": [], "answer_start": []}), []),
        (flat(answers=["Ada", "Eve"]), [("Ada", 9), ("Eve", None)]),
        (flat(answer=1), [("1", 24)]),
        (row("Ada"), [("Ada", 9)]),
        (row(""), []),
        (row("[1, 2]"), [("[1, 2]", 23)]),
        (row("Ada\t14", "Answer Text\tanswer_start"), [("Ada", 14)]),
        (row("['Ada', 'met']", "answers"), [("Ada", 9), ("met", 5)]),
        (row("['Ada' 'met']", "answers"), [("Ada", 9), ("met", 5)]),
        (
            row("{'text': array(['Ada'], dtype=object), 'answer_start': array([14], dtype=int32)}"),
            [("Ada", 14)],
        ),
    ],
)
def test_answers_keep_their_places(file, content, answers):
    (example,) = read_questions(file(content), ReadOptions())
    assert (example.text, example.pair, list(example.answers)) == ("Who?", CONTEXT, answers)


def test_flags_choose_the_columns_of_questions(file):
    options = ReadOptions(text_column=2, pair_column=1, label_column=3)
    (example,) = read_questions(file(f"{CONTEXT}\tWho?\tmet\n"), options)
    assert (example.text, example.answers) == ("Who?", (("met", 5),))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (squad({"question": "secret"}), "has no answer"),
        (squad({"answers": []}), "Article 1: .* 'question'"),
        (squad({"question": "secret", "answers": [{"answer_start": 1}]}), "no 'text'"),
        (row("secret", "other"), "--label-column"),
        (row("secret\tsecret", "answer\tanswers"), "Several columns"),
        ("secret\n", "has no context"),
        (row("Ada") + "Total\t\t\n", "Line 3: It has an empty question or context"),
    ],
)
def test_faulty_questions_are_refused(file, content, message):
    with pytest.raises(InputError, match=f"data.txt.*{message}") as caught:
        list(read_questions(file(content), ReadOptions()))
    assert "secret" not in str(caught.value)


def test_squad_holds_no_labels_for_other_tasks(file):
    path = file(squad({"question": "Who?", "answers": []}))
    with pytest.raises(InputError, match="SQuAD"):
        list(read_examples(path, labelled=True, allow_empty_labels=True))


@pytest.mark.parametrize(
    "content",
    [
        '{"question": "Why?", "options": ["x", "y"], "label": 1}',
        '{"question": "Why?", "choices": ["x", "y"], "answer": "B"}',
        '{"text": "Why?", "choices": {"text": ["x", "y"], "label": ["1", "2"]}, "answerKey": "2"}',
        "question,A,B,C,answer\nWhy?,x,y,,b\n",
        "sentence,option2,option1,answer\nWhy?,y,x,2\n",
        "text,ending0,ending1,label\nWhy?,x,y,1.0\n",
        "question\toptions\tanswer\nWhy?\t['x', 'y']\tY\n",
    ],
)
def test_layouts_of_options(file, content):
    (example,) = read_choices(file(content), ReadOptions(), labelled=True)
    assert (example.text, example.options, example.label) == ("Why?", ("x", "y"), "1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"question": "secret", "options": ["x", "y"], "label": 2}', "none of its options"),
        ('{"question": "secret", "options": ["1", "2"], "label": "1"}', "another's mark"),
        ('{"question": "secret", "options": "x, y", "label": 1}', "fewer than two"),
        ('{"question": "secret", "options": ["x", "y"]}', "has no answer"),
    ],
)
def test_faulty_options_are_refused(file, content, message):
    with pytest.raises(InputError, match=message) as caught:
        list(read_choices(file(content), ReadOptions(), labelled=True))
    assert "secret" not in str(caught.value)
