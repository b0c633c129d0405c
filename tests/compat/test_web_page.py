"""examples/web in Chromium, served from this machine."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.special import expit

import edgebert
import emulators
import tiny

pytestmark = pytest.mark.slow

MARKUP = '<img src="x" onerror="document.title = 1">'
PATIENCE = 120_000  # milliseconds
LOAD_AGAIN = """async (text) => {
    const { loadClassifier } = await import("./classifier.js");
    const classify = await loadClassifier("model");
    return (await classify(text)).labels;
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=emulators.program("chromium"))


@pytest.fixture
def site(tmp_path, browser):
    """The page's folder, below a server's root, and a function that opens the page."""
    folder = tmp_path / "site" / "demo"
    ignored = shutil.ignore_patterns("model", "node_modules")
    shutil.copytree(emulators.ROOT / "examples/web", folder, ignore=ignored)
    (folder / "node_modules").symlink_to(emulators.installed("javascript") / "node_modules")
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        address, elsewhere = f"http://127.0.0.1:{server.server_port}/", []

        def refuse(route):
            elsewhere.append(route.request.url)
            route.abort()

        def opened():
            page.goto(f"{address}demo/", timeout=PATIENCE)
            expect(page.get_by_role("status")).not_to_contain_text("Loading", timeout=PATIENCE)
            return page

        page.route(lambda url: not url.startswith(address), refuse)
        yield folder, opened
        server.shutdown()
    assert elsewhere == []


def scores_for(page, text):
    page.get_by_role("textbox").fill(text, timeout=PATIENCE)
    expect(page.locator("table")).to_have_attribute("aria-busy", "false", timeout=PATIENCE)
    rows = (row.get_by_role("cell").all_text_contents() for row in page.get_by_role("row").all())
    return {label: float(score) for label, score, *_ in rows}


def test_the_page_gives_our_scores(site, tiny_file):
    folder, opened = site
    assert "edgebert export" in opened().get_by_role("status").text_content()

    classify, config = edgebert.Classifier(tiny_file()), folder / "model/config.json"
    edgebert.export(tiny_file(), folder / "model")
    labels = [MARKUP, *classify.labels[1:]]
    tiny.edit_json(config, id2label=dict(enumerate(labels)))
    page = opened()
    status = page.get_by_role("status")
    assert status.text_content() == "Ready."
    for text in ("Ada loves the old city. 🙂", MARKUP, "It was not good. " * 20):
        found, expected = scores_for(page, text), classify(text, windows=False)
        assert [found[label] for label in labels] == pytest.approx(
            list(expected.scores.values()), abs=0.02
        )
        assert list(found.values()) == sorted(found.values(), reverse=True)
        assert ("only a part" in status.text_content()) == expected.truncated
    assert page.locator("img").count() == 0
    assert scores_for(page, " ") == {}

    logits = np.array(classify("the old city").logits)
    for problem, scores in [("regression", logits), ("multi_label_classification", expit(logits))]:
        tiny.edit_json(config, problem_type=problem)
        found = {one["label"]: one["score"] for one in page.evaluate(LOAD_AGAIN, "the old city")}
        assert [found[label] for label in labels] == pytest.approx(scores, abs=0.1)
