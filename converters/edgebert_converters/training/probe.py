"""Fit the new head to the frozen encoder, before anything else moves.

It costs a third of a training step for each text, and spares the encoder the gradients of a head
that knows nothing.
"""

from collections.abc import Sequence

import torch

from edgebert_converters.training.batches import Targets, collate, plan_epoch
from edgebert_converters.training.budget import Budget
from edgebert_converters.training.lessons import Lesson
from edgebert_converters.training.loss import total_loss
from edgebert_converters.training.torch_model import TorchModel

_DECISIONS_FOR_EACH_OUTPUT = 50
_FEWEST_LESSONS = 500
_SHARE_OF_TIME = 0.08
_ITERATIONS = 60
_WEIGHT_PENALTY = 0.5


def fit_head(model: TorchModel, lessons: Sequence[Lesson], budget: Budget) -> None:
    head, device = model.network.spec.head, model.hardware.device
    count = max(_FEWEST_LESSONS, _DECISIONS_FOR_EACH_OUTPUT * len(head.labels))
    deadline, features, parts = budget.deadline(_SHARE_OF_TIME), [], []
    with torch.no_grad():
        for planned in plan_epoch(lessons[:count], batch_size=32, seed="head"):
            batch = collate(planned, len(head.labels), device)
            features.append(model.features(batch, dropout=False))
            parts.append(batch.targets)
            if budget.spent > deadline:
                break
    inputs = torch.cat(features)
    centre = inputs.mean(0)
    inputs -= centre
    targets = Targets(*(torch.cat(column) for column in zip(*parts, strict=True)))

    weight, bias = (model.parameters[f"head.output.{kind}"] for kind in ("weight", "bias"))
    optimizer = torch.optim.LBFGS(
        [weight, bias], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def penalised_loss() -> torch.Tensor:
        optimizer.zero_grad()
        loss = total_loss(inputs @ weight + bias, targets, head.problem)
        loss = (loss + _WEIGHT_PENALTY * weight.square().sum()) / len(inputs)
        loss.backward()  # type: ignore[no-untyped-call]
        return loss.detach()

    optimizer.step(penalised_loss)  # type: ignore[no-untyped-call]
    optimizer.zero_grad()
    with torch.no_grad():
        bias -= centre @ weight
