"""Run written files through the runtime, beside the float model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from edgebert_converters.graphs.cpu_backend import open_on_cpu
from edgebert_converters.packaging import engine_for
from edgebert_converters.scoring.readings import Reading, Text
from edgebert_converters.tasks import task_for
from edgebert_converters.verify.compare import Comparison, compare
from edgebert_converters.verify.engine_runs import Missing, latency_ms, run_on
from edgebert_converters.verify.kinds import ORDINARY
from edgebert_converters.verify.report import KindResult
from edgebert_converters.verify.samples import Fold, all_texts, encode, verified_rows
from edgebert_runtime.engines.base import Row, Run
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.engines.known_answers import error_of, excerpt
from edgebert_runtime.engines.registry import ENGINES
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.progress import counted, in_parts
from edgebert_runtime.tasks.model import Model
from edgebert_runtime.tokenizer import Tokenizer

_KNOWN_TEXT = "Anna loves Paris"  # short, since every load runs it
# How many times as far from the float model a target may be: 98% for the usual 99%.
_TARGET_SLACK = {"qnn": 2}
# The same for each unusual kind of text, of which there are few: 97%.
_KIND_SLACK = 3


@dataclass
class Verification:
    """What each engine, or one target, made of a fold."""

    fold: Fold
    min_agreement: float
    faults: list[str] = field(default_factory=list)
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # on the ordinary texts
    kinds: dict[str, KindResult] = field(default_factory=dict)
    unverified: dict[str, str] = field(default_factory=dict)  # engines, and why
    known_outputs: list[Array] = field(default_factory=list)
    latencies_ms: list[float] = field(default_factory=list)

    @property
    def worst(self) -> Comparison:
        return min(self.comparisons.values(), key=_closeness)


class Verifier:
    def __init__(
        self,
        reference: Network,
        tokenizer: Tokenizer,
        min_agreement: float,
        max_logit_error: float | None,
        *,
        bare: bool = False,
        error_slack: float = 1,
    ) -> None:
        self._task, self._bare = task_for(reference.spec.head), bare
        self.model = self._task.model.without_engine(reference, tokenizer)
        self._min_agreement, self._max_logit_error = min_agreement, max_logit_error
        self._error_slack = error_slack if max_logit_error is None else 1  # it widens the default
        self._float = engine_for(reference)
        self._known_readings: dict[Text, Reading] = {}
        self._known_row = encode(tokenizer, _KNOWN_TEXT, None, reference.spec.max_length)

    def verify(self, path: Path, fold: Fold) -> Verification:
        """Reload a file and compare it on each engine, stopping at the first that fails."""
        stored = self._model_in(ModelFile.read(path))
        result = Verification(fold, self._min_agreement)
        rows = verified_rows(stored, all_texts(fold))
        if rows != verified_rows(self.model, all_texts(fold)):
            result.faults.append("the stored tokenizer gives other ids")
        for texts in in_parts(all_texts(fold), "Running the float model"):
            self.float_readings(texts)
        for name in counted(ENGINES, "Running each engine", len(ENGINES) - 1):
            # numpy is slow, and runs the very pass that the others are built from.
            if result.faults or (name == "numpy" and result.comparisons):
                break
            ran = run_on(name, path, [*rows, self._known_row])
            if isinstance(ran, Missing):
                result.unverified[name] = ran.reason
            else:
                result.latencies_ms.append(ran.latency_ms)
                faults = self._judge(result, name, stored, ran.outputs)
                result.faults += [f"on {name}, {fault}" for fault in faults]
        return result

    def verify_target(self, file: ModelFile, target: str, fold: Fold) -> Verification:
        slack = _TARGET_SLACK.get(target, 1)
        result = Verification(fold, _loosened(self._min_agreement, slack))
        rows = verified_rows(self.model, all_texts(fold))
        outputs = open_on_cpu(file, target).run([*rows, self._known_row])
        faults = self._judge(result, target, self._model_in(file), outputs, slack)
        result.faults += [f"for {target}, {fault}" for fault in faults]
        return result

    def known_answers(self, result: Verification) -> list[dict[str, Any]]:
        """What the float model says to a short text, and how far a sound engine may be from it."""
        ids, type_ids, _ = self._known_row
        (output,) = self._float.run([self._known_row])
        known = {"ids": ids, "type_ids": type_ids, "output": excerpt(output).tolist()}
        seen = max(error_of(output, known) for output in result.known_outputs)
        # Another CPU rounds differently, and may be off by as much again as any text is here.
        # Fewer bits add to `seen`, and not to that.
        limit = result.worst.logit_error_limit / self._error_slack
        return [{**known, "tolerance": seen + 3 * max(limit, 1e-4)}]

    def float_latency_ms(self, fold: Fold) -> float:
        return latency_ms(self._float, verified_rows(self.model, fold[ORDINARY]))

    def _judge(
        self, result: Verification, name: str, model: Model, outputs: list[Array], slack: int = 1
    ) -> list[str]:
        """Add one engine's outputs to `result`, and give their faults, kind by kind."""
        result.known_outputs.append(outputs[-1])
        faults, remaining = [], iter(outputs)

        def replay(rows: Sequence[Row]) -> list[Array]:
            return list(islice(remaining, len(rows)))

        for kind, texts in result.fold.items():
            sides = list(
                zip(self.float_readings(texts), self._read(model, texts, replay), strict=True)
            )
            found = compare(
                model.head, sides, self._max_logit_error, bare=self._bare, slack=self._error_slack
            )
            if kind == ORDINARY:
                found = replace(found, logit_error_limit=slack * found.logit_error_limit)
                result.comparisons[name] = found
                faults += found.faults(result.min_agreement)
                continue
            # A few texts may vary too little to set a limit of their own.
            usual = result.comparisons[name].logit_error_limit
            limit = _KIND_SLACK * max(usual, slack * found.logit_error_limit)
            least = _loosened(result.min_agreement, _KIND_SLACK)
            found = replace(found, logit_error_limit=limit)
            faults += [f"{fault} for {kind} texts" for fault in found.faults(least)]
            new = KindResult(kind, len(texts), found.agreement, least, found.logit_error, limit)
            result.kinds[kind] = min(result.kinds.get(kind, new), new, key=_closeness)
        return faults

    def _model_in(self, file: ModelFile) -> Model:
        return self._task.model.without_engine(file.network(), file.tokenizer())

    def _read(self, model: Model, texts: Sequence[Text], run: Run) -> list[Reading]:
        return self._task.readings(model, texts, run, **self._task.verified_with)

    def float_readings(self, texts: Sequence[Text]) -> list[Reading]:
        known = self._known_readings
        new = [text for text in texts if text not in known]
        try:
            known.update(zip(new, self._read(self.model, new, self._float.run), strict=True))
        except NotFiniteError as error:
            raise CheckpointError(
                "The float model gives NaN or infinity: its weights are damaged."
            ) from error
        return [known[text] for text in texts]


def _loosened(min_agreement: float, slack: int) -> float:
    return max(round(1 - slack * (1 - min_agreement), 9), 0)


def _closeness(found: Comparison | KindResult) -> tuple[float, float]:
    return found.agreement, -found.logit_error
