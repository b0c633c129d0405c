"""Measure model files in every setup that this machine has."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from edgebert.benchmark.machine import describe_machine
from edgebert.benchmark.one_round import Round, run_round
from edgebert.benchmark.results import (
    Case,
    Failure,
    ModelFacts,
    ModelResults,
    Results,
    Setup,
)
from edgebert.benchmark.schedule import run_round_robin
from edgebert.benchmark.setups import FoundSetup, Wanted, find_setups
from edgebert.benchmark.workload import Sample, Workload, built_in_workload, own_workload
from edgebert_converters.options import Progress
from edgebert_converters.tasks import task_for
from edgebert_converters.verify.isolation import in_fresh_process
from edgebert_runtime.errors import InputError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.progress import bar
from edgebert_runtime.tasks.loading import task_of

# The numpy engine has no setting of its own. Its BLAS reads one of these when it starts.
_BLAS_THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


class Subject(NamedTuple):
    path: Path
    facts: ModelFacts
    workload: Workload


def prepare(name: str, path: Path, sample: Sample | None) -> Subject:
    """Check a file and choose its texts, so that a mistake shows before any timing."""
    file = ModelFile.read(path, leave_on_disk=True)
    spec, source = file.spec, file.manifest["origin"].get("source")
    facts = ModelFacts(
        name=name,
        hash=file.manifest["hash"],
        source=None if source is None else str(source),
        task=task_of(spec.head),
        family=spec.family,
        layers=len(spec.layers),
        precision=file.manifest["precision"],
        labels=spec.head.labels,
        max_length=spec.max_length,
        file_mb=path.stat().st_size / 1e6,
    )
    calls = task_for(spec.head).commands.calls
    choose = built_in_workload if sample is None else partial(own_workload, sample)
    try:
        return Subject(path, facts, choose(calls, file.tokenizer(), spec.max_length))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def measure(
    subjects: Sequence[Subject], wanted: Wanted, seconds: float, progress: Progress
) -> Results:
    started, machine = datetime.now(UTC).isoformat(timespec="seconds"), describe_machine()
    setups, absent = find_setups(wanted, machine)
    models = tuple(_measure_model(subject, setups, seconds, progress) for subject in subjects)
    return Results(started, seconds, machine, tuple(absent), models)


def _measure_model(
    subject: Subject, setups: Sequence[FoundSetup], seconds: float, progress: Progress
) -> ModelResults:
    progress(f"Timing {subject.facts.name} for about {seconds:g} s. Leave the machine idle.")
    begun: set[Setup] = set()
    started = time.monotonic()

    def run(setup: Setup, timed: float) -> Round:
        if setup not in begun:
            begun.add(setup)
            progress(f"  {setup}")
            if setup.device != "cpu":
                _run_in_child(subject, setup, 0)  # compiles, which later launches need not do
        reach(time.monotonic() - started)
        return _run_in_child(subject, setup, timed)

    with bar("Timing", seconds) as reach:
        outcomes = run_round_robin(setups, subject.workload, seconds, run)
    return ModelResults(
        subject.facts,
        subject.workload.texts,
        tuple(outcome for outcome in outcomes if isinstance(outcome, Case)),
        tuple(outcome for outcome in outcomes if isinstance(outcome, Failure)),
    )


def _run_in_child(subject: Subject, setup: Setup, seconds: float) -> Round:
    limits = _BLAS_THREADS if setup.engine == "numpy" and setup.threads else ()
    job = partial(run_round, subject.path, setup, subject.workload, seconds)
    return in_fresh_process(job, dict.fromkeys(limits, str(setup.threads)))
