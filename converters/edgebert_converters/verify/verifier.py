"""Run written files through the runtime, beside the float model."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edgebert_converters.graphs.cpu_backend import open_on_cpu
from edgebert_converters.packaging import engine_for
from edgebert_converters.verify.compare import Comparison, compare
from edgebert_converters.verify.samples import Sample, encode
from edgebert_runtime.engines.base import Engine
from edgebert_runtime.engines.batching import NotFiniteError
from edgebert_runtime.engines.known_answers import error_on, excerpt
from edgebert_runtime.engines.selection import open_engine
from edgebert_runtime.errors import CheckpointError
from edgebert_runtime.format.modelfile import ModelFile
from edgebert_runtime.format.spec import Array, Network
from edgebert_runtime.tokenizer import Tokenizer

VERIFIED_ENGINES = ("onnxruntime", "openvino")
_KNOWN_TEXT = "Anna loves Paris"  # short, since every load runs it
_TEXTS_TIMED = 9
# How many times as far from the float model a target may be: 98% for the usual 99%.
_TARGET_SLACK = {"qnn": 2}


@dataclass(frozen=True)
class Verification:
    comparisons: dict[str, Comparison]
    faults: list[str]
    engines: list[Engine]
    samples: Sequence[Sample]
    min_agreement: float

    @property
    def worst(self) -> Comparison:
        return min(self.comparisons.values(), key=lambda c: (c.agreement, -c.logit_error))


class Verifier:
    def __init__(
        self,
        reference: Network,
        tokenizer: Tokenizer,
        min_agreement: float,
        max_logit_error: float | None,
        *,
        bare: bool = False,
    ) -> None:
        """A `bare` encoder was not trained to give sentence vectors, and is not judged on them."""
        self._bare = bare
        self._spec, self._weights, self._tokenizer = reference.spec, reference.weights, tokenizer
        self._min_agreement, self._max_logit_error = min_agreement, max_logit_error
        self._float = engine_for(reference)
        self._float_outputs: dict[tuple[str, str | None], Array] = {}

    def verify(self, path: Path, samples: Sequence[Sample]) -> Verification:
        """Reload a file and compare it on each engine, stopping at the first that fails."""
        file = ModelFile.read(path)
        stored_tokenizer, limit = file.tokenizer(), file.spec.max_length
        rows = [encode(stored_tokenizer, sample.text, sample.pair, limit) for sample in samples]
        if rows != [sample.row for sample in samples]:
            return Verification({}, ["the stored tokenizer gives other ids"], [], samples, 1)
        comparisons = {}
        engines: list[Engine] = []
        for name in VERIFIED_ENGINES:
            engines.append(open_engine(file, "cpu", name, None))
            comparisons[name] = comparison = self._compare(file, engines[-1], samples)
            if faults := [
                f"on {name}, {fault}" for fault in comparison.faults(self._min_agreement)
            ]:
                break
        return Verification(comparisons, faults, engines, samples, self._min_agreement)

    def verify_target(
        self, file: ModelFile, target: str, samples: Sequence[Sample]
    ) -> Verification:
        engine, slack = open_on_cpu(file, target), _TARGET_SLACK.get(target, 1)
        found = self._compare(file, engine, samples)
        found = replace(found, logit_error_limit=slack * found.logit_error_limit)
        least = max(round(1 - slack * (1 - self._min_agreement), 9), 0)
        faults = [f"for {target}, {fault}" for fault in found.faults(least)]
        return Verification({target: found}, faults, [engine], samples, least)

    def known_answers(self, result: Verification) -> list[dict[str, Any]]:
        """What the float model says to a short text, and how far a sound engine may be from it."""
        ids, type_ids, _ = row = encode(self._tokenizer, _KNOWN_TEXT, None, self._spec.max_length)
        (output,) = self._float.run([row])
        known = {"ids": ids, "type_ids": type_ids, "output": excerpt(output).tolist()}
        seen = max(error_on(engine.run, known) for engine in result.engines)
        # Another CPU rounds differently, and may be off by as much again as any text is here.
        return [{**known, "tolerance": seen + 3 * max(result.worst.logit_error_limit, 1e-4)}]

    def latencies(self, engine: Engine, samples: Sequence[Sample]) -> tuple[float, float]:
        """Median milliseconds for one text, on `engine` and on the float model, taking turns."""
        times: tuple[list[float], list[float]] = ([], [])
        for sample in samples[:_TEXTS_TIMED]:
            for runner, taken in zip((engine, self._float), times, strict=True):
                start = time.perf_counter()
                runner.run([sample.row])
                taken.append((time.perf_counter() - start) * 1000)
        return statistics.median(times[0]), statistics.median(times[1])

    def _compare(self, file: ModelFile, engine: Engine, samples: Sequence[Sample]) -> Comparison:
        reference = self._reference(samples)
        outputs = engine.run([sample.row for sample in samples])
        head = self._spec.head
        weights = None if self._bare else (self._weights, file.network().weights)
        return compare(
            head, self._tokenizer, samples, reference, outputs, self._max_logit_error, weights
        )

    def _reference(self, samples: Sequence[Sample]) -> list[Array]:
        known = self._float_outputs
        new = [sample for sample in samples if sample[:2] not in known]
        try:
            outputs = self._float.run([sample.row for sample in new])
        except NotFiniteError as error:
            raise CheckpointError(
                "The float model gives NaN or infinity: its weights are damaged."
            ) from error
        known.update(zip((sample[:2] for sample in new), outputs, strict=True))
        return [known[sample[:2]] for sample in samples]
