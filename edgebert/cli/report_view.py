"""A verification report, for people."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from edgebert.cli import terminal


def show_report(report: Mapping[str, Any]) -> None:
    """Shows a fresh report, or a stored one, which has no timings."""
    terminal.show_table(_summary(report))
    if report["labels"]:
        terminal.show()
        terminal.show_table(
            [
                ("Label", "Float gave it", "Agreement"),
                *(
                    (name, found["count"], f"{found['agreement']:.2%}")
                    for name, found in report["labels"].items()
                ),
            ]
        )
    if report["unseen_labels"]:
        terminal.show(
            f"Never produced by these texts, so unchecked: {', '.join(report['unseen_labels'])}. "
            "Convert with --data that has them."
        )
    for note in report["notes"]:
        terminal.show(f"Note: {note}")


def _summary(report: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    size, float_size = report["size_bytes"] / 1e6, report["float_size_bytes"] / 1e6
    yield "Size", f"{size:.1f} MB in {report['precision']}; float weights take {float_size:.1f} MB"
    if bits := report.get("bits"):
        counts = ", ".join(
            f"{count} in {width}" for width, count in sorted(Counter(bits.values()).items())
        )
        yield "Bits", f"{report['average_bits']:.2f} a weight; of the matrices and tables, {counts}"
    if "speed_up" in report:
        times = f"{report['latency_ms']:.1f} ms a text against {report['float_latency_ms']:.1f}"
        yield "Speed-up", f"{report['speed_up']:.1f} times on this machine ({times})"
    engines = ", ".join(report["engines"])
    yield "Checked on", f"{report['texts']} unseen texts ({report['text_source']}), on {engines}"
    if report["measure"] == "cosine":
        agreement = f"{report['agreement']:.4f} mean cosine of hidden states"
        if (cosine := report.get("sentence_cosine")) is not None:
            agreement += f", and {cosine:.4f} of sentence vectors"
    elif report["measure"] == "masked word":
        agreement = f"{report['agreement']:.2%} of float's best words are in the top 3"
    else:
        agreement = f"{report['agreement']:.2%} by {report['measure']}"
    if report["undecided"]:
        agreement += f"; {report['raw_agreement']:.2%} with the {report['undecided']} close calls"
    yield "Agreement", agreement
    for found in report.get("kinds", ()):
        measured = f"agreement {found['agreement']:.4f} on {found['texts']}"
        yield (
            f"{found['kind'].capitalize()} texts",
            f"{measured}; at least {found['min_agreement']:g}",
        )
    if report["max_probability_error"] is not None:
        mean, largest = report["mean_probability_error"], report["max_probability_error"]
        yield "Probability error", f"mean {mean:.4f}, largest {largest:.4f}"
    yield (
        "State error" if report["measure"] in ("cosine", "masked word") else "Logit error",
        f"{report['logit_error']:.3g} RMS; the limit is {report['logit_error_limit']:.3g}",
    )
    for target, found in report.get("targets", {}).items():
        agreement = f"agreement {found['agreement']:.2%} (at least {found['min_agreement']:.2%})"
        error = f"error {found['logit_error']:.3g} (at most {found['logit_error_limit']:.3g})"
        yield f"Target {target}", f"{agreement}, {error}; its graph was run on the CPU"
    if report["raised"]:
        yield "Raised", f"{len(report['raised'])} matrices are kept above int8 (see --json)"


def show_changed(changed: Iterable[Mapping[str, Any]]) -> None:
    for change in changed:
        terminal.show()
        terminal.show(change["text"], *filter(None, [change["pair"]]))
        before, after = (", ".join(change[side]) or "nothing" for side in ("before", "after"))
        terminal.show(f"  {before} -> {after}{' (a close call)' if change['undecided'] else ''}")
