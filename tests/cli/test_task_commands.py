import csv
import json
from dataclasses import asdict

import pytest

import edgebert
import tiny
from edgebert_converters.built_in import sample_passages, sample_texts
from edgebert_converters.data import chunking

TEXTS = [text for text in sample_texts() if text.isascii() and len(text) < 40][:12]
QUESTION, CONTEXT = "Who is it?", "It was Ada, of Paris,\nwho had the car."


@pytest.fixture
def printed(command):
    def objects(*arguments):
        status, output, error = command(*arguments, "--json")
        assert status == 0, error
        return [json.loads(line) for line in output.splitlines()]

    return objects


@pytest.fixture
def table(tmp_path):
    def written(header, rows):
        with (tmp_path / "data.csv").open("w", newline="") as stream:
            csv.writer(stream).writerows([header.split(), *rows])
        return tmp_path / "data.csv"

    return written


def plain(result):
    return json.loads(json.dumps(asdict(result)))


def test_run_answers_from_a_flag_or_a_file(printed, task_file, table, tmp_path):
    run = ("run", task_file("answering"), "--top-k", 2)
    expected = plain(edgebert.load(run[1])(QUESTION, CONTEXT, top_k=2))
    expected = {**expected, "answer": expected["text"], "text": QUESTION}
    (tmp_path / "context.txt").write_text(CONTEXT, "utf-16")
    assert printed(*run, QUESTION, "--context", CONTEXT) == [expected]
    assert printed(*run, QUESTION, "--context-file", tmp_path / "context.txt") == [expected]
    data = table("context question", [(CONTEXT, QUESTION)])
    assert printed(*run, "--input", data) == [{**expected, "pair": CONTEXT}]
    assert printed(*run, "--input", data, "--allow-no-answer", "--threshold", 0)[0]["answer"] == ""


@pytest.mark.parametrize("head", ["reranking", "regression", "bare"])
def test_run_ranks_a_whole_file_for_a_query(printed, task_file, table, monkeypatch, head):
    monkeypatch.setattr(chunking, "_CHUNK_EXAMPLES", 5)
    path = task_file(head)
    if head == "bare":
        expected = edgebert.Corpus(edgebert.load(path), TEXTS).search(QUESTION, top_k=99)
    else:
        expected = edgebert.Reranker(path)(QUESTION, TEXTS)
    run = ("run", path, "--query", QUESTION, "--input", table("text", zip(TEXTS, strict=True)))
    assert printed(*run) == [pytest.approx(plain(match), abs=1e-5) for match in expected]
    assert printed(*run, "--top-k", 3) == printed(*run)[:3]


def test_run_searches_passages_or_counts_every_cut_text(command, printed, task_file, table):
    path, notes = task_file("bare"), [" ".join(TEXTS), *TEXTS[:2], " ".join(TEXTS[::-1])]
    run = ("run", path, "--query", TEXTS[0], "--input", table("text", zip(notes, strict=True)))
    assert "2 of the texts were cut" in command(*run, "--top-k", 1, "--no-windows")[2]
    expected = edgebert.Corpus(edgebert.load(path), notes, windows=True).search(TEXTS[0])
    assert printed(*run, "--windows") == [pytest.approx(plain(m), abs=1e-5) for m in expected]
    _, output, error = command(*run, "--windows")
    assert [line.split("\t")[3] for line in output.splitlines()] == [
        match.text[match.start : match.end] for match in expected
    ]
    assert "cut" not in error
    expected = edgebert.Corpus(edgebert.load(path), notes).search(TEXTS[0])
    assert printed(*run) == [pytest.approx(plain(m), abs=1e-5) for m in expected]


def test_eval_scores_an_embedders_search(printed, task_file, table):
    path = task_file("bare")
    order = [m.text for m in edgebert.Corpus(edgebert.load(path), TEXTS).search(QUESTION)]
    data = table("question sentence label", [(QUESTION, t, int(t == order[3])) for t in TEXTS])
    assert printed("eval", path, "--data", data)[0]["mrr"] == 1 / 4


def test_run_converts_a_checkpoint_for_the_task(command, printed, tiny_checkpoint):
    run = ("run", tiny_checkpoint("bert", "fill-mask"), "a <mask>")
    assert "--task fill-mask" in command(*run)[2]
    (found,) = printed(*run, "--task", "fill-mask", "--words", "the, of")
    assert {one["word"] for one in found["masks"][0]["suggestions"]} == {"the", "of"}


def test_run_chooses_and_labels(printed, task_file, table):
    path = task_file("multiple-choice")
    expected = [{"text": QUESTION, **plain(edgebert.load(path)(QUESTION, TEXTS[:2]))}]
    assert printed("run", path, QUESTION, "--option", TEXTS[0], "--option", TEXTS[1]) == expected
    assert (
        printed("run", path, "--input", table("question A B", [(QUESTION, *TEXTS[:2])])) == expected
    )
    label = edgebert.ZeroShot(task_file("bare"))(QUESTION, ["car", "end"], template="a {}")
    flags = ("--labels", "car,end", "--template", "a {}")
    fields = {k: v for k, v in plain(label).items() if not k.startswith(("start", "end"))}
    assert printed("run", task_file("bare"), QUESTION, *flags) == [{"text": QUESTION, **fields}]


@pytest.mark.parametrize(
    ("head", "flags"),
    [
        ("answering", "--context ODD --top-k 9"),
        ("reranking", "--query a"),
        ("fill-mask", ""),
        ("multiple-choice", "--option ODD --option ODD"),
        ("bare", "--labels ODD"),
    ],
)
def test_text_cannot_steer_the_terminal(command, task_file, head, flags):
    odd = "Ada\x1b[2J\x9b [MASK]\u202e\rParis"
    flags = [odd if flag == "ODD" else flag for flag in flags.split()]
    output = command("run", task_file(head), odd, *flags)[1]
    assert r"Ada\x1b[2J\x9b [MASK]\u202e\rParis" in output
    assert all(character.isprintable() or character in "\t\n" for character in output)


def test_eval_scores_answers_and_allows_none_if_the_data_does(printed, task_file, table):
    path, questions = task_file("answering"), sample_passages()[0].questions
    found = edgebert.load(path).batch(questions, [CONTEXT] * 4)
    rows = [[ask, CONTEXT, one.text] for ask, one in zip(questions, found, strict=True)]
    rows[0][2] = "Zebra"
    (scores,) = printed("eval", path, "--data", table("question context answer", rows))
    assert (scores["count"], scores["exact_match"], scores["f1"]) == (4, 0.75, 0.75)
    data = table("question context answer", [[QUESTION, CONTEXT, ""]])
    assert printed("eval", path, "--data", data, "--threshold", 0)[0]["f1"] == 1
    assert printed("eval", path, "--data", data, "--threshold", 1)[0]["f1"] == 0


def test_eval_scores_rankings_over_queries_with_a_positive(printed, task_file, table):
    rerank = edgebert.load(task_file("reranking"))
    rows = [
        (query, match.text, int(rank in wanted))
        for query, wanted in (("a", [1]), ("b", [2, 4]), ("c", []))
        for rank, match in enumerate(rerank(query, TEXTS[:5]), start=1)
    ]
    data = table("question sentence label", sorted(rows, key=lambda row: row[1]))
    (scores,) = printed("eval", task_file("regression"), "--task", "reranking", "--data", data)
    assert scores == {"count": 2, "mrr": 0.75, "map": 0.75, "skipped": 1, "truncated": 0}


def test_eval_scores_an_embedder_on_pairs_and_on_labels(printed, task_file, table):
    path = task_file("bare")
    found = edgebert.Corpus(edgebert.load(path), TEXTS).search(QUESTION)
    rows = [(QUESTION, match.text, -rank) for rank, match in enumerate(found)]
    (scores,) = printed("eval", path, "--data", table("sentence1 sentence2 score", rows))
    assert (scores["count"], scores["spearman"]) == (10, pytest.approx(1))
    rows = [
        ("the car", "the_car"),
        ("of it", "of_it"),
        ("the car", "The_Car"),
        ("of it", "the_car"),
    ]
    (scores,) = printed("eval", path, "--task", "zero-shot", "--data", table("text label", rows))
    assert (scores["accuracy"], list(scores["labels"])) == (0.75, ["of_it", "the_car"])


def test_eval_scores_hidden_words(printed, task_file, table):
    fill = edgebert.load(task_file("fill-mask"))
    guesses = {number: fill(f"{number} [MASK] .")[0].suggestions[0] for number in range(99)}
    right = [
        f"{number} {guess.word} ."
        for number, guess in guesses.items()
        if tiny.vocabulary()[guess.id].isalpha()
    ][:3]
    data = table("text", zip([*right, "10 the .", "1 2 3"], strict=True))
    (scores,) = printed("eval", task_file("fill-mask"), "--data", data)
    assert scores == {"count": 4, "accuracy": 0.75, "skipped": 1}


def test_eval_scores_choices(printed, task_file, table):
    path = task_file("multiple-choice")
    chosen = [edgebert.load(path)(text, TEXTS[:2]).index for text in TEXTS[:4]]
    chosen[0] = 1 - chosen[0]
    rows = [(text, *TEXTS[:2], "AB"[at]) for text, at in zip(TEXTS, chosen, strict=False)]
    (scores,) = printed("eval", path, "--data", table("question A B answer", rows))
    assert (scores["count"], scores["accuracy"]) == (4, 0.75)


@pytest.mark.parametrize(
    ("head", "arguments", "message"),
    [
        ("answering", "run a", "needs a context"),
        ("answering", "run a --pair b --context c", "two contexts"),
        ("answering", "run a --context-file missing.txt", "missing.txt"),
        ("answering", "eval --data DATA", "has no context"),
        ("reranking", "run a", "needs a --query"),
        ("reranking", "run a --query b --top-k 0", "--top-k must"),
        ("reranking", "eval --data DATA", "--pair-column"),
        ("fill-mask", "run --input DATA", "Line 2 has no mask"),
        ("multiple-choice", "run a", "two options"),
        ("multiple-choice", "run a --labels a,b", "not a Chooser"),
        ("bare", "run a --top-k 2", "--top-k applies"),
        ("bare", "run a --labels a,b --query c", "--query applies"),
        ("bare", "run a --task zero-shot", "--labels"),
        ("bare", "run a --task fill-mask", "Convert its checkpoint"),
        ("bare", "eval --data DATA", "--task zero-shot"),
        ("bare", "eval --data DATA --task zero-shot", "does not spell out"),
    ],
)
def test_a_mistake_gives_one_message(command, task_file, table, head, arguments, message):
    data = table("text label", [("secret", 0), ("secret", 1)])
    name, *rest = (data if word == "DATA" else word for word in arguments.split())
    status, output, error = command(name, task_file(head), *rest)
    assert (status, output, error.count("\n")) == (1, "", 1)
    assert message in error
    assert "secret" not in error
