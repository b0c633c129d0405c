"""What only the C library has: statuses, memory that runs out, and cancelling."""

import json
from itertools import count

import pytest
import subjects
from binding import CError

import edgebert
from edgebert_runtime.tables.model import write_model

TEXT = "Ada Lovelace, WE MET. É &amp; ada@example.org\n42 Larkspur Lane, pin: 1234 [PER_1] 東🙂"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("subjects"), {}
    tokenizers = dict(subjects.small_tokenizers())
    for at, head in enumerate(subjects.HEADS):
        paths[head] = str(folder / f"{head}.ebert")
        write_model(subjects.random_file(list(tokenizers.values())[at % 3], head), paths[head])
    return paths


@pytest.fixture
def c(c_library):
    """Each test must free all that it takes."""
    before = c_library.blocks()
    yield c_library
    assert c_library.blocks() == before


@pytest.fixture
def model(c, files):
    opened = []
    yield lambda head, **options: opened.append(c.open(files[head], **options)) or opened[-1]
    for one in opened:
        c.close(one)


def test_a_model_describes_itself_as_in_python(c, model, files):
    info, expected = c.describe(model("fitted")), edgebert.load(files["fitted"])
    assert json.loads(info.pop("json")) == expected.info
    assert f" {info.pop('kernels')} " in expected._engine._choice.engine.hardware.name
    assert info == {
        "task": "classification",
        "problem": "single_label",
        "labels": ["a", "b", "c"],
        "max_length": 32,
        "example_tokens": 6,
    }
    assert c.version() == edgebert.__version__


@pytest.mark.parametrize(
    "text",
    [
        b"secret\xff",
        b"secret\xc3",
        b"secret\xc0\x80",
        b"secret\xed\xa0\x80",
        b"secret\xf4\x90\x80\x80",
    ],
)
def test_what_is_not_utf8_is_refused_without_quoting_it(c, model, text):
    tagger, classifier = model("tagger"), model("classifier")
    redactor = c.open_redactor(tagger)
    for call, name in [
        (lambda: c.redact(tagger, ["a", text]), "Text 1"),
        (lambda: c.classify(classifier, ["a"], [text]), "Pair 0"),
        (lambda: c.rerank(classifier, text, ["a"]), "Query 0"),
        (lambda: c.embed(model("embedder"), ["a"], prompt=text), "Prompt 0"),
        (lambda: c.hide(redactor, text), "Text 0"),
        (lambda: c.restore(redactor, text), "Text 0"),
        (lambda: c.open_redactor(tagger, [("[PER_1]", text)]), "Value 0"),
    ]:
        with pytest.raises(CError, match=f"INPUT_ERROR: {name} is not UTF-8 at byte 6") as caught:
            call()
        assert "secret" not in str(caught.value)
    c.close_redactor(redactor)


@pytest.mark.parametrize(
    ("head", "method", "options", "message"),
    [
        ("tagger", "classify", {}, "FILE_ERROR: classify cannot run this model: it is a tagger"),
        ("embedder", "redact", {}, "FILE_ERROR: redact cannot .* whose task is embedding"),
        ("classifier", "classify", {"threshold": 0.2}, "applies to multi-label models"),
        ("multi-label", "classify", {"threshold": 50}, "threshold must be a probability"),
        ("multi-label", "classify", {"threshold": float("nan")}, "threshold must be a probability"),
        ("multi-label", "classify", {"min_familiarity": 0.3}, "cannot tell when"),
        ("classifier", "classify", {"windows": 2}, "windows must be 0 or 1"),
        ("classifier", "classify", {"size": 0}, "EDGEBERT_DEFAULTS"),
        ("fitted", "classify", {"pairs": ["b"]}, "built for single texts"),
        ("tagger", "tag", {"labels": ["PER"]}, "labels does not apply to tag"),
        ("tagger", "tag", {"unit": "line"}, '"paragraph"'),
        (
            "tagger",
            "redact",
            {"labels": ["PER", "PERSON"]},
            "It has DATE, LOC, ORG, PER. Any .* CARD",
        ),
        ("tagger", "redact", {"labels": ["TEXT"]}, "entity types"),
        ("tagger", "redact", {"labels": []}, "entity types"),
        ("embedder", "embed", {"role": "answer"}, '"query" or "document"'),
        ("embedder", "embed", {"prompt_name": "other"}, "It has passage, query"),
        ("embedder", "embed", {"prompt_name": "query", "prompt": "a"}, "not both"),
        ("embedder", "embed", {"prompt": "a " * 40}, "fills all 32"),
    ],
)
def test_a_wrong_call_names_the_way_out(c, model, head, method, options, message):
    with pytest.raises(CError, match=message):
        getattr(c, method)(model(head), ["a"], **options)


def test_other_wrong_calls(c, model):
    assert c.tag(model("tagger"), []) == c.rerank(model("classifier"), "a", []) == []
    with pytest.raises(CError, match=r"FILE_ERROR: A reranker has .* this model has 3"):
        c.rerank(model("multi-label"), "a", ["b"])
    with pytest.raises(CError, match=r"INPUT_ERROR: .* no model"):
        c.tag(None, ["a"])
    with pytest.raises(CError, match=r"INPUT_ERROR: .* no model"):
        c.hide(None, "a")
    for mapping in ([("Ada", "[PER_1]")], [("[PER_1]", "Ada"), ("[PER_1]", "Bo")]):
        with pytest.raises(CError, match="mapping takes"):
            c.open_redactor(model("tagger"), mapping)


@pytest.mark.slow
def test_a_text_past_the_limit_is_refused(c, model):
    with pytest.raises(CError, match="100000000 characters"):
        c.tag(model("tagger"), [b"a" * (10**8 + 1)])


def until_it_passes(attempt, status):
    """Gives how many attempts failed, and the first result."""
    for number in count():
        try:
            return number, attempt(number)
        except CError as error:
            assert str(error).startswith(status)  # noqa: PT017
    raise AssertionError


CALLS = [
    ("tagger", "redact", [[TEXT]], {}),
    ("tagger", "tag", [["WE MET IN ROME", "", "ada"]], {}),
    ("classifier", "classify", [[TEXT]], {}),
    ("multi-label", "classify", [[TEXT], [TEXT]], {}),
    ("classifier", "rerank", ["a", [TEXT, "b"]], {}),
    ("fitted", "classify", [[TEXT]], {}),
    ("setfit", "classify", [[TEXT]], {}),
    ("embedder", "embed", [[TEXT]], {"role": "query"}),
]


@pytest.mark.parametrize(("head", "method", "inputs", "options"), CALLS)
def test_memory_may_run_out_anywhere_in_a_call(c, model, head, method, inputs, options):
    opened = model(head)
    failures, found = until_it_passes(
        lambda n: c.starved(n, method, opened, *inputs, **options), "NO_MEMORY"
    )
    assert failures > 20
    assert found == getattr(c, method)(opened, *inputs, **options)


@pytest.mark.parametrize("head", ["tagger", "parts of speech", "setfit", "embedder"])
def test_memory_may_run_out_anywhere_in_opening(c, files, head):
    failures, opened = until_it_passes(lambda n: c.starved(n, "open", files[head]), "NO_MEMORY")
    c.close(opened)
    assert failures > 20


def test_a_redactor_whose_memory_ran_out_still_restores_all_that_it_hides(c, model):
    tagger, text, saved = model("tagger"), "Ada Lovelace: 555-0101", [("[PER_1]", "Bo Li")]
    failures, redactor = until_it_passes(
        lambda n: c.starved(n, "open_redactor", tagger, saved), "NO_MEMORY"
    )
    c.close_redactor(redactor)

    def attempt(allocations):
        redactor = c.open_redactor(tagger, saved)
        try:
            return c.starved(allocations, "hide", redactor, text)
        finally:
            safe = c.hide(redactor, text)
            assert ("555" in safe, c.restore(redactor, safe)) == (False, text)
            c.close_redactor(redactor)

    assert min(failures, until_it_passes(attempt, "NO_MEMORY")[0]) > 20


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("head", "method", "inputs", "options"), CALLS[::2])
def test_a_call_may_be_cancelled_at_any_moment(c, model, head, method, inputs, options, threads):
    opened = model(head, threads=threads)
    moments, found = until_it_passes(
        lambda n: getattr(c, method)(opened, *inputs, cancel_at=n, **options), "CANCELLED"
    )
    assert moments > 5
    assert found == getattr(c, method)(opened, *inputs, **options)


def test_threads_and_batches_change_no_bit(c, model):
    texts = [f"{TEXT[: n % 70]} {n}" for n in range(300)]
    one, several = model("embedder"), model("embedder", threads=3)
    assert c.embed(several, texts) == [c.embed(one, [text])[0] for text in texts]
    with pytest.raises(CError, match="CANCELLED"):
        c.embed(several, texts, cancel_at=700)
