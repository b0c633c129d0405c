"""Fit the new head to the frozen encoder, before anything else moves.

It costs a third of a training step for each text, and spares the encoder the gradients of a head
that knows nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.training.batches import plan_epoch
from edgebert_converters.training.budget import Budget
from edgebert_converters.training.pytorch.collation import Targets, collate
from edgebert_converters.training.pytorch.loss import total_loss
from edgebert_converters.training.pytorch.model import TorchModel
from edgebert_runtime.format.head import Problem

_DECISIONS_FOR_EACH_OUTPUT = 50
_FEWEST_ROWS = 500
_SHARE_OF_TIME = 0.08
_ITERATIONS = 60
_WEIGHT_PENALTIES = (0.5, 10, 200)
_FOLDS = 5


class _Decisions(NamedTuple):
    inputs: Tensor
    targets: Targets

    def loss(self, weight: Tensor, bias: Tensor, problem: Problem) -> Tensor:
        return total_loss(self.inputs @ weight + bias, self.targets, problem)


def fit_head(model: TorchModel, rows: Sequence[TrainingRow], budget: Budget) -> None:
    head, device = model.network.spec.head, model.hardware.device
    count = max(_FEWEST_ROWS, _DECISIONS_FOR_EACH_OUTPUT * len(head.labels))
    deadline, features, parts = budget.deadline(_SHARE_OF_TIME), [], []
    with torch.no_grad():
        for planned in plan_epoch(rows[:count], batch_size=32, seed="head"):
            batch = collate(planned, len(head.labels), device)
            features.append(model.features(batch, dropout=False))
            parts.append(batch.targets)
            if budget.spent > deadline:
                break
    weights, biases = (model.parameters[f"head.output.{kind}"] for kind in ("weight", "bias"))
    inputs = torch.cat(features)
    centre = inputs.mean(0)
    inputs -= centre
    targets = Targets(*(torch.cat(column) for column in zip(*parts, strict=True)))

    # Where the frozen encoder tells little, a weak penalty would leave a confident, wrong head.
    tried = torch.arange(len(inputs), device=device) % _FOLDS == 0
    fitting, trial = (
        _Decisions(inputs[part], Targets(*(column[part] for column in targets)))
        for part in (~tried, tried)
    )

    def trial_loss(penalty: float) -> float:
        return trial.loss(*_fitted(fitting, head.problem, penalty), head.problem).item()

    penalty = min(_WEIGHT_PENALTIES, key=trial_loss) if len(inputs) > 1 else _WEIGHT_PENALTIES[0]
    weight, bias = _fitted(_Decisions(inputs, targets), head.problem, penalty)
    with torch.no_grad():
        weights += weight
        biases += bias - centre @ weight


def _fitted(decisions: _Decisions, problem: Problem, penalty: float) -> tuple[Tensor, Tensor]:
    inputs, outputs = decisions.inputs, decisions.targets.gold.shape[1]
    weight = inputs.new_zeros((inputs.shape[1], outputs), requires_grad=True)
    bias = inputs.new_zeros(outputs, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [weight, bias], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def penalised_loss() -> Tensor:
        optimizer.zero_grad()
        loss = decisions.loss(weight, bias, problem)
        loss = (loss + penalty * weight.square().sum()) / len(inputs)
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.detach()

    optimizer.step(penalised_loss)  # type: ignore[no-untyped-call]
    return weight.detach(), bias.detach()
