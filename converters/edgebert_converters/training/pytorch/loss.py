"""How far a model's outputs are from the teacher's and from the labels."""

import torch
from torch import Tensor
from torch.nn import functional

from edgebert_converters.training.pytorch.collation import Batch, Targets
from edgebert_runtime.engines.base import MASKED
from edgebert_runtime.format.spec import Problem

# Softens the teacher's answers, so that its second choices teach too.
_TEMPERATURE = 2.0


def total_loss(outputs: Tensor, targets: Targets, problem: Problem) -> Tensor:
    """The sum over all decisions."""
    if problem == "regression":
        to_teacher = (outputs - targets.teacher).square().sum(-1)
        to_gold = (outputs - targets.gold).square().sum(-1)
    else:
        softened = targets.teacher / _TEMPERATURE
        chances = softened.sigmoid() if problem == "multi_label" else softened.softmax(-1)
        # Less the teacher's own entropy, so that a perfect student's loss reads 0.
        divergence = _cross_entropy(outputs / _TEMPERATURE, chances, problem) - _cross_entropy(
            softened, chances, problem
        )
        to_teacher = _TEMPERATURE * divergence
        to_gold = _cross_entropy(outputs, targets.gold, problem)
    return torch.sum(to_teacher * targets.teacher_weight + to_gold * targets.gold_weight)


def span_loss(outputs: Tensor, batch: Batch) -> Tensor:
    """For questions, where the tokens of a row compete to start and to end the answer."""
    by_row = outputs.new_full((*batch.ids.shape, 2), MASKED)
    by_row[batch.rows, batch.tokens] = outputs
    return -(by_row.log_softmax(1)[batch.rows, batch.tokens] * batch.targets.gold).sum() / 2


def _cross_entropy(logits: Tensor, chances: Tensor, problem: Problem) -> Tensor:
    if problem == "multi_label":
        each = functional.binary_cross_entropy_with_logits(logits, chances, reduction="none")
        return each.sum(-1)
    return -(chances * logits.log_softmax(-1)).sum(-1)
