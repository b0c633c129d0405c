"""Made-up measurements, a clock that only moves when told to, and a driver that dies."""

import os
from dataclasses import replace
from pathlib import Path

from edgebert.benchmark.one_round import Round
from edgebert.benchmark.results import Estimate, Texts
from edgebert.benchmark.saved import read_results
from edgebert.benchmark.stopwatch import Block
from edgebert.benchmark.workload import Band, Workload
from edgebert_converters.calls import Calls, Input

HERE = Path(__file__).parent
CLASSIFIER = HERE.parent / "fixtures" / "format1-classifier.ebert"
TAGGER = HERE.parent / "fixtures" / "format1-tagger.ebert"
SAVED = HERE.parent / "fixtures" / "bench-format1.json"
WORKLOAD = Workload(
    Calls(), Texts(None, 1, False, ""), [Band(16, 9, [Input("a")])], [Input("a")] * 8
)


class Clock:
    now = 0.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


def made_up_round(call_seconds=0.002, calls=400):
    single = Block([call_seconds] * calls, 0.0002 * calls, 0.004 * calls, 0.03 * calls)
    whole_pass = Block([0.01, 0.01], 0.005, 0.032, None)
    return Round(0.5, 0.004, 90_000_000, [single], [whole_pass, whole_pass])


def around(value, margin=0.05):
    return Estimate(value, value * (1 - margin), value * (1 + margin), 100)


def saved_results(*, model=None, texts=None, case=None, failures=()):
    """The stored results, with some fields of its one model, texts and case changed."""
    results = read_results(str(SAVED))
    (entry,) = results.models
    entry = replace(
        entry,
        model=replace(entry.model, **model or {}),
        texts=replace(entry.texts, **texts or {}),
        cases=(replace(entry.cases[0], **case or {}),),
        failures=failures,
    )
    return replace(results, models=(entry,))


def examine_or_die(route, model, threads):
    if route.engine == "openvino":
        os._exit(99)
    return {"hardware": "stand-in", "emulated": False}
