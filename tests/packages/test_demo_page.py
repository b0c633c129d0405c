"""examples/web in Chromium, with tiny models."""

import shutil

import pytest
import subjects
from installing import add_models, needs_this_machine, npm_package
from playwright.sync_api import expect

import browsers
import edgebert
from edgebert_runtime.tables.model import write_model
from emulators import ROOT

pytestmark = needs_this_machine
expect.set_options(timeout=60_000)
MARKUP = '<img src="x" onerror="document.title = 1">'
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, cases):
    folder = tmp_path_factory.mktemp("site")
    ignored = shutil.ignore_patterns("edgebert", "*.ebert")
    shutil.copytree(ROOT / "examples/web", folder / "demo", ignore=ignored)
    shutil.unpack_archive(npm_package(folder), folder, filter="data")
    (folder / "package").rename(folder / "demo" / "edgebert")
    shutil.copytree(folder / "demo", folder / "bare")
    add_models(cases, folder / "demo")
    with browsers.chromium() as browser, browsers.serving(folder) as address:
        yield browser, address


@pytest.fixture
def page(site):
    """It fails the test if it makes any request once it has loaded."""
    browser, address = site
    size, permissions = {"width": 320, "height": 600}, ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=size, permissions=permissions) as context:
        opened, requests, errors = context.new_page(), [], []
        context.on("request", lambda request: requests.append(request.url))
        opened.on("pageerror", errors.append)
        opened.goto(f"{address}demo/")
        expect(opened.locator("#models li")).to_have_count(2)
        loaded = list(requests)
        assert f"{address}demo/ner.ebert" in loaded
        assert all(url.startswith(address) for url in loaded)
        yield opened
        assert (requests, errors) == (loaded, [])


def enter(page, text):
    page.get_by_label("Your text").fill(text)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def test_it_shows_pythons_answers_as_text(page, cases):
    text = f"🙂 Ada {MARKUP} met Will in Paris: {'x' * 90}@example.org"
    tag = edgebert.Tagger(cases / "tagger.ebert")
    enter(page, text)
    assert page.locator("#entities").text_content() == text
    assert page.locator("#entities mark").all_text_contents() == [x.text for x in tag(text)] != []
    assert page.locator("#redacted").text_content() == edgebert.Redactor(tag).redact(text)
    label = edgebert.Classifier(cases / "classifier.ebert")(text).label
    assert page.locator("#labels span").first.text_content() == label
    expect(page.locator("#redacted-time")).to_contain_text("ms")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for other in (" ", "a " * 10_001):
        enter(page, other)
        assert page.locator("#redacted").text_content() == ""
        expect(page.get_by_role("button", name="Copy")).to_be_disabled()
    expect(page.get_by_role("status").first).to_contain_text("up to 20,000 characters")


def test_by_keyboard_a_copied_placeholder_keeps_its_meaning(page, cases):
    enter(page, "ada@example.org")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "[EMAIL_1]"
    enter(page, "bo@example.org")
    assert page.locator("#redacted").text_content() == "[EMAIL_2]"
    for key in ("Tab", "Tab", "Control+A"):
        page.keyboard.press(key)
    page.keyboard.type("to [EMAIL_1]")
    expect(page.get_by_label("Restored reply")).to_have_text("to ada@example.org")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Open a .ebert file")).to_be_focused()
    page.locator("#file").set_input_files(cases / "fitted.ebert")
    expect(page.locator("#models")).to_contain_text("fitted.ebert")


def test_any_dropped_file_opens_or_is_explained(page, cases, tmp_path, monkeypatch):
    monkeypatch.setitem(subjects.HEADS, "own", {"task": "classification", "labels": [MARKUP, "b"]})
    own = subjects.random_file(next(subjects.small_tokenizers())[1], "own")
    write_model(own, tmp_path / "own.ebert")
    for path, place, shown in [
        (cases / "damaged.ebert", "#errors", "damaged.ebert: The model is damaged"),
        (cases / "older.ebert", "#errors", "--as-is"),
        (tmp_path / "own.ebert", "#labels", MARKUP),
        (cases / "embedder.ebert", "#vector", "5 numbers"),
        (cases / "regressor.ebert", "#models", "regressor.ebert"),
        (cases / "parts-of-speech.ebert", "#models", "parts-of-speech.ebert"),
    ]:
        page.evaluate(DROP, [path.name, list(path.read_bytes())])
        expect(page.locator(place)).to_contain_text(shown)
    expect(
        page.locator("#entities [data-label=NOUN], #entities [data-label=X]").first
    ).to_be_visible()
    expect(page.get_by_role("alert")).to_be_empty()
    assert page.locator("img").count() == 0


def test_missing_models_are_named(site):
    browser, address = site
    with browser.new_page() as page:
        page.goto(f"{address}bare/")
        expect(page.get_by_role("alert")).to_contain_text("ner.ebert cannot be fetched")
        expect(page.locator("#loading li")).to_have_count(0)
