"""From a float network to a verified file: calibrate, quantize, write and verify."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edgebert_converters.checkpoint.load import Checkpoint
from edgebert_converters.graphs.targets import with_targets
from edgebert_converters.options import FileOptions, Progress, silent
from edgebert_converters.packaging import package
from edgebert_converters.passes.calibration import collect_statistics
from edgebert_converters.passes.compensation import (
    compensated_matrices,
    leading_rows,
    record_inputs,
)
from edgebert_converters.passes.low_bits import INT8, Packer, share_bits
from edgebert_converters.passes.quantize import Plan, dequantize, int8_plan, quantize
from edgebert_converters.passes.sensitivity import harms, raised_plans, rank_matrices
from edgebert_converters.passes.smoothing import smooth
from edgebert_converters.tasks import task_for
from edgebert_converters.tasks.classification import check_softmax
from edgebert_converters.verify.kinds import ORDINARY
from edgebert_converters.verify.report import Report, stored_part
from edgebert_converters.verify.samples import Fold, Text, all_texts, make_folds
from edgebert_converters.verify.verifier import Verification, Verifier
from edgebert_runtime.atomic import replacing
from edgebert_runtime.engines.onnx.engine import import_onnxruntime
from edgebert_runtime.errors import CheckpointError, DeviceError, VerificationError, option
from edgebert_runtime.format.head import is_bare
from edgebert_runtime.format.modelfile import OPENVINO_GRAPH, ModelFile
from edgebert_runtime.format.packed import BITS
from edgebert_runtime.format.spec import Network
from edgebert_runtime.format.writing import with_head
from edgebert_runtime.tables.model import write_model

_TOKENS_TO_SMOOTH = 4096
_TOKENS_FOR_GPTQ = 32_768
# Each matrix costs one pass over these, so only a shallow model with text to spare gets more.
_TOKENS_TO_WEIGH_HARM, _SHALLOW_LAYERS = 320, 6
_MORE_BITS = (0, 0.25, 0.5, 1)  # than a precision names, until the file passes


def write_verified(
    checkpoint: Checkpoint,
    output: Path,
    texts: Iterable[Text] | None,
    options: FileOptions,
    progress: Progress = silent,
) -> Report:
    """Write `output` only if it passes. With no `texts`, the built-in ones are used."""
    if checkpoint.network.spec.precisions and options.precision == "fp32":
        raise CheckpointError("An int8 file cannot be made fp32 again. Convert its source.")
    if options.targets:
        try:
            import_onnxruntime()
        except ImportError as error:
            raise DeviceError(
                f"A target is verified on ONNX Runtime, which cannot be imported ({error}). In the "
                'edgebert folder, run: pip install ".[onnxruntime]". Where it has no wheel, leave '
                f"out {option('targets')}, and add it to the file on another machine."
            ) from error
    with replacing(output) as draft:
        report = _Conversion(checkpoint, draft, texts, options, progress).run()
    return replace(report, size_bytes=output.stat().st_size)


class _Conversion:
    def __init__(
        self,
        checkpoint: Checkpoint,
        draft: Path,
        texts: Iterable[Text] | None,
        options: FileOptions,
        progress: Progress,
    ) -> None:
        self.checkpoint, self.draft = checkpoint, draft
        self.options, self.progress = options, progress
        self.reference = dequantize(checkpoint.network)
        self.verifier = Verifier(
            self.reference,
            checkpoint.tokenizer,
            options.limits.min_agreement,
            options.max_logit_error,
            bare=is_bare(checkpoint.network.spec.head, checkpoint.origin),
            error_slack=options.limits.error_slack,
        )
        self.packs = options.precision in BITS and not checkpoint.network.packed
        self.folds = make_folds(self.verifier.model, texts, self.packs)
        self.calibration_rows = self.folds.calibration_rows(self.verifier.model)

    def run(self) -> Report:
        network = self.checkpoint.network
        if self.checkpoint.assumes_softmax:
            check_softmax(self.verifier.float_readings(self.folds.check[ORDINARY]))
        if self.packs:
            result = self.find_packed()
        elif self.options.precision == "fp32" or network.spec.precisions:
            result = self.try_network(network, self.folds.check)
        else:
            result = self.find_int8()
        _require(result, self.options.precision)
        file = self.settled(ModelFile.read(self.draft))
        proof: dict[str, Any] = {"known_answers": self.verifier.known_answers(result)}
        findings: dict[str, dict[str, float]] = {}
        if targets := sorted(set(self.options.targets)):
            self.progress(f"Building the graphs for {', '.join(targets)}")
            with_targets(file, targets, self.calibration_rows).write(self.draft)
            file, proof["targets"] = ModelFile.read(self.draft), {}
        for target in targets:
            proof["targets"][target], findings[target] = self.verify_target(
                file, target, result.fold
            )
        report = self.report(file, result, findings)
        proof["report"] = stored_part(report)
        write_model(replace(file, manifest={**file.manifest, **proof}), self.draft)
        ModelFile.read(self.draft)  # its checksums show that these are the verified bytes
        return report

    def settled(self, file: ModelFile) -> ModelFile:
        task = task_for(file.spec.head)
        if task.settle is None:
            return file
        with task.model(file) as model:
            head = task.settle(model, [*self.folds.check[ORDINARY], *task.built_in(False)])
        return with_head(file, head)

    def verify_target(
        self, file: ModelFile, target: str, fold: Fold
    ) -> tuple[dict[str, Any], dict[str, float]]:
        """What the manifest keeps for a target, and what the report says of it."""
        self.progress(f"Comparing the {target} graph with the float model on {_count(fold)} texts")
        result = self.verifier.verify_target(file, target, fold)
        _require(result, self.options.precision)
        return {"known_answers": self.verifier.known_answers(result)}, {
            "agreement": result.worst.agreement,
            "min_agreement": result.min_agreement,
            "logit_error": result.worst.logit_error,
            "logit_error_limit": result.worst.logit_error_limit,
        }

    def find_int8(self) -> Verification:
        folds, plan = self.folds, int8_plan(self.reference)
        rows = self.calibration_rows
        self.progress(f"Calibrating on {len(rows)} texts")
        smoothed = smooth(self.reference, collect_statistics(self.reference, rows), plan)
        result = self.try_network(quantize(smoothed, plan), folds.check)
        if not result.faults:
            return result

        self.progress(f"Not close enough ({result.faults[0]}); quantizing more carefully")
        compensated = compensated_matrices(smoothed, plan, rows)

        def passes(attempt: Plan) -> Verification | None:
            if self.try_network(quantize(smoothed, attempt, compensated), folds.check).faults:
                return None
            confirmed = self.verify(folds.reserve)
            return None if confirmed.faults else confirmed

        if passed := passes(plan):
            return passed
        self.progress("Finding the sensitive matrices")
        *plans, last = raised_plans(smoothed, plan, rank_matrices(smoothed, plan, rows))
        for at, raised in enumerate(plans):
            if raised not in plans[:at]:  # with few matrices, several steps come to the same
                self.progress(f"Raising the precision of {len(_raised(raised))} matrices")
                if passed := passes(raised):
                    return passed
        self.progress("Raising the precision as far as an int8 file goes")
        return self.try_network(quantize(smoothed, last, compensated), folds.check_and_reserve)

    def find_packed(self) -> Verification:
        """No text that checks the file takes part in making it, so all of them check each try."""
        plan, rows = int8_plan(self.reference), self.calibration_rows
        aim = BITS[self.options.precision]
        # Harm is measured on texts that GPTQ has not seen, since it nearly cancels on its own.
        has_spare = len(leading_rows(rows, _TOKENS_FOR_GPTQ)) < len(rows)
        times = 4 if has_spare and len(self.reference.spec.layers) <= _SHALLOW_LAYERS else 1
        weighing = leading_rows(rows, times * _TOKENS_TO_WEIGH_HARM, least=2)
        teaching = leading_rows(rows[len(weighing) :] or rows, _TOKENS_FOR_GPTQ)
        self.progress(f"Calibrating on {len(weighing) + len(teaching)} texts")
        statistics = collect_statistics(self.reference, leading_rows(rows, _TOKENS_TO_SMOOTH))
        smoothed = smooth(self.reference, statistics, plan)
        packer = Packer(smoothed, plan, record_inputs(smoothed, teaching))

        def alone(name: str) -> Network:
            if not (at := list(packer.sizes).index(name)) % 8:
                self.progress(
                    f"Quantizing, and measuring the harm: {at} of {len(packer.sizes)} matrices"
                )
            return packer.alone(name, aim)

        found = harms(smoothed, packer.sizes, alone, weighing)
        for more in _MORE_BITS:
            self.progress(f"Sharing {aim + more:g} bits a weight among the matrices")
            network = packer.network(share_bits(found, packer.sizes, aim + more))
            result = self.try_network(network, self.folds.check_and_reserve)
            if not result.faults:
                break
            self.progress(f"Not close enough ({result.faults[0]})")
        return result

    def try_network(self, network: Network, fold: Fold) -> Verification:
        source = self.checkpoint
        package(network, source.tokenizer, source.origin, self.options.precision).write(self.draft)
        return self.verify(fold)

    def verify(self, fold: Fold) -> Verification:
        self.progress(f"Comparing the written file with the float model on {_count(fold)} texts")
        return self.verifier.verify(self.draft, fold)

    def report(
        self, file: ModelFile, result: Verification, targets: dict[str, dict[str, float]]
    ) -> Report:
        latency, float_latency = (
            result.latencies_ms[0],
            self.verifier.float_latency_ms(result.fold),
        )
        return Report(
            **vars(result.worst),
            min_agreement=self.options.limits.min_agreement,
            precision=file.manifest["precision"],
            raised=_raised(file.spec.precisions),
            texts=len(result.fold[ORDINARY]),
            **_bits(file),
            kinds=tuple(result.kinds.values()),
            text_source=self.folds.source,
            engines={
                name: {"agreement": found.agreement, "logit_error": found.logit_error}
                for name, found in result.comparisons.items()
            },
            targets=targets,
            notes=(*self.checkpoint.notes, *_engine_notes(file, result)),
            float_size_bytes=sum(tensor.nbytes for tensor in self.reference.weights.values()),
            size_bytes=0,
            speed_up=float_latency / latency,
            latency_ms=latency,
            float_latency_ms=float_latency,
        )


def _engine_notes(file: ModelFile, result: Verification) -> Iterator[str]:
    for engine, reason in result.unverified.items():
        yield f"The {engine} engine went unverified: {reason}."
    if OPENVINO_GRAPH not in file.members:
        yield (
            "The file has no graph for OpenVINO, and so none for Intel's GPUs and NPUs. To add it, "
            "run `edgebert convert FILE -o FILE` where OpenVINO is installed."
        )


def _bits(file: ModelFile) -> dict[str, Any]:
    if file.manifest["precision"] not in BITS:
        return {}
    bits, sizes = {}, []
    for name, (dtype, shape, _) in sorted(file.manifest["tensors"].items()):
        if dtype in (*BITS, "int8"):
            bits[name.removesuffix(".weight")] = BITS.get(dtype, INT8)
            sizes.append(math.prod(shape))
    return {"bits": bits, "average_bits": float(np.average(list(bits.values()), weights=sizes))}


def _count(fold: Fold) -> int:
    return len(all_texts(fold))


def _require(result: Verification, precision: str) -> None:
    if result.faults:
        higher = "int8" if precision in BITS else "fp32"
        raise VerificationError(
            "Nothing was written: the converted model strays from the float model on "
            f"{_count(result.fold)} texts: {'; '.join(result.faults)}. Convert with "
            f"{option('data')} of the kind it was trained on, or with "
            f"{option('precision', higher)}, or accept the difference with "
            f"{option('min_agreement')} and {option('max_logit_error')}."
        )


def _raised(plan: Plan) -> dict[str, str]:
    return {
        name: precision
        for name, precision in sorted(plan.items())
        if precision != "int8" and name != "embeddings.positions"
    }
