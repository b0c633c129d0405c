"""`eval --report`: one HTML page that needs no scripts, no network and no other file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import resources
from itertools import pairwise, product
from typing import Any

from edgebert.benchmark.markup import Markup, element
from edgebert.cli.coverage_view import coverage_view, percent, table
from edgebert_converters.scoring.outcomes import Labelled, Outcome, Tagged, mistakes, span_of

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
.texts { margin: 0; padding: 0; list-style: none; }
.texts li { padding: .3rem 0; border-top: 1px solid var(--rule); }
.texts li > .quiet { margin-right: .6rem; font-variant-numeric: tabular-nums; }
mark { color: inherit; background: color-mix(in srgb, var(--mark) 18%, transparent); }
.missed { --mark: var(--c0); border-bottom: 2px dashed var(--c0); }
.spurious { --mark: var(--c1); border-top: 2px solid var(--c1); }
.missed.spurious { --mark: var(--c3); }
sup { margin: 0 .2em; color: var(--colour); font-size: .7em; font-weight: 600; line-height: 0; }
"""
_CONFUSIONS, _TEXTS_EACH, _SENTENCES, _CHARACTERS = 20, 5, 200, 400
_MEASURES = ("precision", "recall", "f1")


def render_page(
    model: str, data: str, scores: Mapping[str, Any], outcomes: Sequence[Outcome]
) -> str:
    wrong = mistakes(outcomes)
    if isinstance(outcomes[0], Tagged):
        sentences = [one for one in outcomes if isinstance(one, Tagged)]
        judged = [(e.score, span_of(e) in one.expected) for one in sentences for e in one.found]
        curve = (
            "Precision against coverage",
            *coverage_view(judged, "entities found", "Precision"),
        )
        errors = ("Missed and spurious entities", *_sentences(wrong))
    else:
        inside = (one for one in outcomes if isinstance(one, Labelled) and one.is_inside)
        judged = [(one.confidence, one.is_right) for one in inside]
        curve = ("Accuracy against coverage", *coverage_view(judged, "texts", "Accuracy"))
        errors = ("Commonest confusions", *_confusions(wrong))
    sections = (curve, errors, ("Scores by label, weakest first", _labels(scores["labels"])))
    body = element(
        "main",
        element("h1", "edgebert eval"),
        element("p", f"{model} on {data}", class_="quiet"),
        element("dl", *_totals(scores)),
        *(element("section", element("h2", title), *parts) for title, *parts in sections),
    )
    shared = (resources.files("edgebert.benchmark") / "page.css").read_text("utf-8")
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        element("title", f"edgebert eval: {model}"),
        element("style", Markup(shared + _STYLE)),
    )
    return f"<!doctype html>\n{element('html', head, element('body', body), lang='en')}\n"


def _totals(scores: Mapping[str, Any]) -> Iterator[Markup]:
    for name, value in scores.items():
        if name != "labels":
            yield element("dt", name.replace("_", " ").capitalize().replace("f1", "F1"))
            yield element("dd", f"{value:,}" if isinstance(value, int) else percent(value))


def _labels(labels: Mapping[str, Mapping[str, Any]]) -> Markup:
    rows = (
        (name, *(percent(of[measure]) for measure in _MEASURES), f"{of['support']:,}")
        for name, of in sorted(labels.items(), key=lambda item: item[1]["f1"])
    )
    return table(("Label", "Precision", "Recall", "F1", "In the data"), rows)


def _confusions(wrong: Iterable[Outcome]) -> Iterator[Markup]:
    groups: dict[tuple[str, str], list[Labelled]] = defaultdict(list)
    for one in wrong:
        assert isinstance(one, Labelled)
        missed = [name for name in one.expected if name not in one.predicted]
        spurious = [name for name in one.predicted if name not in one.expected]
        for pair in product(missed or ["(no label)"], spurious or ["(no label)"]):
            groups[pair].append(one)
    commonest = sorted(groups.items(), key=lambda item: -len(item[1]))[:_CONFUSIONS]
    yield _intro(
        len(commonest),
        len(groups),
        f"confusions, each with up to {_TEXTS_EACH} texts and the model's confidence in them",
    )
    for (expected, predicted), members in commonest:
        count = element("span", f" ({len(members):,})", class_="quiet")
        yield element(
            "h3", element("bdi", expected), " taken for ", element("bdi", predicted), count
        )
        yield element("ul", *map(_text, members[:_TEXTS_EACH]), class_="texts")


def _text(one: Labelled) -> Markup:
    texts = (text for text in (one.example.text, one.example.pair) if text is not None)
    cut = (text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]}…" for text in texts)
    return _item(f"{one.confidence:.2f}", " ⏐ ".join(cut))


def _sentences(wrong: Sequence[Outcome]) -> Iterator[Markup]:
    shown = [one for one in wrong[:_SENTENCES] if isinstance(one, Tagged)]
    yield _intro(len(shown), len(wrong), "sentences with a mistake, the most confident first")
    if shown:
        yield element(
            "p",
            element("mark", "Missed", class_="missed"),
            " is in the data alone, and ",
            element("mark", "spurious", class_="spurious"),
            " comes from the model alone. A wrong type or a wrong end shows as both.",
        )
        items = (_item(f"line {one.example.line}", *_marked(one)) for one in shown)
        yield element("ul", *items, class_="texts")


def _marked(one: Tagged) -> Iterator[str]:
    """Missed and spurious entities may overlap, so the text is cut at every end of either."""
    marks = [("missed", *span) for span in one.missed]
    marks += [("spurious", *span_of(entity)) for entity in one.spurious]
    cuts = {0, len(one.text), *(at for _, _, *ends in marks for at in ends)}
    for left, right in pairwise(sorted(cuts)):
        kinds = " ".join(kind for kind, _, start, end in marks if start <= left < end)
        yield element("mark", one.text[left:right], class_=kinds) if kinds else one.text[left:right]
        for kind, label, _, end in marks:
            if end == right:
                yield element("sup", f"{kind} {label}", class_=f"colour{int(kind == 'spurious')}")


def _item(aside: str, *content: str) -> Markup:
    return element("li", element("span", aside, class_="quiet"), element("bdi", *content))


def _intro(shown: int, found: int, what: str) -> Markup:
    if not found:
        return element("p", "There are none.")
    return element(
        "p", f"{shown:,} of {found:,} {what}. --mistakes writes them all.", class_="quiet"
    )
