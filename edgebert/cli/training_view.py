"""A report of `train` or `distill`, for people or as JSON."""

import argparse
from collections.abc import Iterator, Mapping
from typing import Any

from edgebert.cli import terminal

_SCORES = {
    "accuracy": "accuracy",
    "exact_match": "exact match",
    "f1": "F1",
    "raw_text_f1": "F1 on plain text",
    "pearson": "Pearson",
    "spearman": "Spearman",
}
_MEASURES = {
    "label": "of labels",
    "labels": "F1 of labels",
    "entity": "F1 of entities",
    "value": "of the variance",
}


def show_training(report: Mapping[str, Any], options: argparse.Namespace) -> None:
    if options.json:
        terminal.show_json({"output": options.output, **report})
        return
    terminal.show(f"Wrote {options.output}")
    terminal.show_table(_summary(report))
    for note in report["notes"]:
        terminal.show(f"Note: {note}")


def _summary(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    distilled, conversion = "agreement" in report, report["conversion"]
    shape = f"{report['layers']} layers, {report['vocab_size']} tokens"
    yield "Size", f"{report['size_bytes'] / 1e6:.1f} MB in {conversion['precision']} ({shape})"
    if distilled:
        times = f"{report['latency_ms']:.1f} ms a text against {report['teacher_latency_ms']:.1f}"
        yield (
            "Speed-up",
            f"{report['speed_up']:.1f} times the float teacher on one thread ({times})",
        )
    texts = f"{report['training_texts']} texts"
    if distilled and report["augmented_texts"]:
        texts += f" and {report['augmented_texts']} variants"
    effort = f"{report['epochs']:.1f} epochs on the {report['trained_on']}"
    yield "Trained on", f"{texts}; {effort}; {report['minutes']:.1f} minutes in all"
    yield "Held out", f"{report['held_out_texts']} texts"
    if distilled:
        yield (
            "Agreement",
            f"{report['agreement']:.2%} {_MEASURES[report['measure']]} with the teacher",
        )
    if (unlike := report.get("unlike_agreement")) is not None:
        yield "On other text", f"{unlike:.2%}, on built-in English texts of many kinds"
    if report["scores"]:
        yield "Scores", _scores(report["scores"])
    if distilled and report["teacher_scores"]:
        yield "The teacher's", _scores(report["teacher_scores"])
    yield "File", f"{conversion['agreement']:.2%} agreement with the trained float model"


def _scores(scores: Mapping[str, Any]) -> str:
    present = [key for key in _SCORES if scores.get(key) is not None]
    return ", ".join(f"{_SCORES[key]} {scores[key]:.2%}" for key in present) or "undefined"
