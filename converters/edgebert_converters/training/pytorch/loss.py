"""How far a model's outputs are from the teacher's and from the labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.tasks import task_for
from edgebert_converters.training.pytorch.collation import Batch, Targets
from edgebert_converters.training.states import STEPS
from edgebert_runtime.engines.base import MASKED
from edgebert_runtime.format.head import Head, Problem

# Softens the teacher's answers, so that its second choices teach too.
_TEMPERATURE = 2.0
_STATES_WEIGHT = 4.0


def total_loss(outputs: Tensor, targets: Targets, problem: Problem) -> Tensor:
    """The sum over all decisions."""
    if problem == "regression":
        to_teacher = (outputs - targets.teacher).square().sum(-1)
        to_gold = (outputs - targets.gold).square().sum(-1)
    else:
        softened = targets.teacher / _TEMPERATURE
        soft = softened.sigmoid() if problem == "multi_label" else softened.softmax(-1)
        # Less the teacher's own entropy, so that a perfect student's loss reads 0.
        entropy = _cross_entropy(softened, soft, problem)
        divergence = _cross_entropy(outputs / _TEMPERATURE, soft, problem) - entropy
        to_teacher = _TEMPERATURE * divergence
        to_gold = _cross_entropy(outputs, targets.gold, problem)
    return torch.sum(to_teacher * targets.teacher_weight + to_gold * targets.gold_weight)


def state_loss(states: Tensor, projection: Tensor, rows: Sequence[TrainingRow]) -> Tensor:
    """The sum over tokens. `projection` is learned too, and ends in a row of biases."""
    given = [(at, row.states) for at, row in enumerate(rows) if row.states]
    if not given:
        return states.new_zeros(())
    numbers = [at for at, own in given for _ in own.places]
    tokens = [token for _, own in given for token in own.places]
    wanted = torch.from_numpy(np.concatenate([own.values for _, own in given])).to(projection)
    found = states[numbers, tokens].float() @ projection[:-1] + projection[-1]
    return _STATES_WEIGHT * (found - wanted / STEPS).square().mean(-1).sum()


def span_loss(outputs: Tensor, batch: Batch) -> Tensor:
    return -(_span_log_probabilities(outputs, batch) * batch.targets.gold).sum() / 2


def squared_error(outputs: Tensor, batch: Batch, head: Head) -> Tensor:
    """The Brier score. Accuracy moves in steps, and the loss rises while accuracy still does."""
    if task_for(head).finds_spans:
        outputs = _span_log_probabilities(outputs, batch).exp()
    elif head.problem != "regression":
        outputs = outputs.sigmoid() if head.problem == "multi_label" else outputs.softmax(-1)
    return (outputs - batch.targets.gold).square().sum()


def _span_log_probabilities(outputs: Tensor, batch: Batch) -> Tensor:
    """For questions, where the tokens of a row compete to start and to end the answer."""
    by_row = outputs.new_full((*batch.ids.shape, 2), MASKED)
    by_row[batch.rows, batch.tokens] = outputs
    return by_row.log_softmax(1)[batch.rows, batch.tokens]


def _cross_entropy(logits: Tensor, probabilities: Tensor, problem: Problem) -> Tensor:
    if problem == "multi_label":
        each = functional.binary_cross_entropy_with_logits(logits, probabilities, reduction="none")
        return each.sum(-1)
    return -(probabilities * logits.log_softmax(-1)).sum(-1)
