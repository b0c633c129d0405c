"""Each link in the docs leads to a file, and to a heading that it has."""

import re

import pytest
from doc_pages import PAGES, ROOT


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links(page):
    source, broken = ROOT / page, []
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", source.read_text("utf-8")):
        path = source.parent / target if target else source
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]
