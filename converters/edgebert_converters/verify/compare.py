"""Measure how far one model's outputs are from the float model's."""

from dataclasses import dataclass

import numpy as np

from edgebert_converters.scoring.agreement import Agreement, Sides, stacked_outputs, vector_cosines
from edgebert_converters.tasks import task_for
from edgebert_runtime.format.head import Head
from edgebert_runtime.format.spec import Array

# A text's vector may lose this share of what a token's state may: 0.9985 for the usual 0.99.
_SENTENCE_SHARE = 0.15
# A good mean can hide a few vectors that are far off. These may lose this many times as much.
_LOW_SLACK = 2


@dataclass(frozen=True, kw_only=True)
class Comparison(Agreement):
    logit_error: float
    logit_error_limit: float
    sentence_cosine: float | None = None
    low_cosine: float | None = None  # what the vectors of 99 texts in 100 reach

    def faults(self, min_agreement: float) -> list[str]:
        """Why this does not pass. Written so that NaN never passes."""
        faults = []
        if not self.agreement >= min_agreement:
            faults.append(f"agreement is {self.agreement:.4f}, under {min_agreement:g}")
        least = 1 - _SENTENCE_SHARE * (1 - min_agreement)
        if self.sentence_cosine is not None and not self.sentence_cosine >= least:
            faults.append(f"the sentence cosine is {self.sentence_cosine:.4f}, under {least:g}")
        least = 1 - _LOW_SLACK * (1 - min_agreement)
        if self.low_cosine is not None and not self.low_cosine >= least:
            faults.append(f"some texts' cosine is {self.low_cosine:.4f}, under {least:g}")
        if not self.logit_error <= self.logit_error_limit:
            faults.append(
                f"the logit error is {self.logit_error:.3g}, over {self.logit_error_limit:.3g}"
            )
        return faults


def compare(
    head: Head,
    sides: Sides,
    max_logit_error: float | None = None,
    *,
    bare: bool = False,
    slack: float = 1,
) -> Comparison:
    """A `bare` encoder was not trained to give sentence vectors, so their mean is not judged."""
    exact, quantized = stacked_outputs(sides)
    limit = slack * (_error_limit(head, exact) if max_logit_error is None else max_logit_error)
    cosines = vector_cosines(sides)
    return Comparison(
        **vars(task_for(head).agree(head, sides, limit)),
        logit_error=rms(quantized - exact),
        logit_error_limit=limit,
        sentence_cosine=None if cosines is None or bare else float(cosines.mean()),
        low_cosine=None if cosines is None else float(np.sort(cosines)[len(cosines) // 101]),
    )


def _error_limit(head: Head, exact: Array) -> float:
    if head.output.endswith("states"):
        return 0.2 * rms(exact)  # what a cosine of 0.98 allows; this catches a wrong scale
    return logit_error_limit(exact)


def logit_error_limit(exact: Array) -> float:
    """Mostly a share of how much the logits vary, so that monotonous text gets a tight limit."""
    return 0.05 * rms(exact - exact.mean(axis=0)) + 0.01 * rms(exact)


def rms(values: Array) -> float:
    return float(np.sqrt(np.square(values, dtype=np.float64).mean()))
