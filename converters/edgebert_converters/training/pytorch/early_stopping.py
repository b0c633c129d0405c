"""Follow a model's error on held-out text, and keep the weights that did best."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from edgebert_converters.targets.rows import TrainingRow
from edgebert_converters.training.batches import plan_epoch
from edgebert_converters.training.pytorch.collation import collate
from edgebert_converters.training.pytorch.loss import squared_error
from edgebert_converters.training.pytorch.model import TorchModel

_PATIENCE = 3


class EarlyStopping:
    def __init__(self, model: TorchModel, rows: Sequence[TrainingRow]) -> None:
        self._model, self._batches = model, plan_epoch(rows, batch_size=32, seed="held out")
        self.state: dict[str, Any] = {"error": math.inf, "weights": {}, "epochs": 0, "misses": 0}

    @torch.no_grad()
    def has_stalled(self, epochs: float) -> bool:
        """Score the model as it is now. True once it has not improved several times in a row."""
        model, head, error = self._model, self._model.network.spec.head, 0.0
        for rows in self._batches:
            batch = collate(rows, len(head.labels), model.hardware.device)
            error += squared_error(model.outputs(batch, dropout=False), batch, head).item()
        if error < self.state["error"]:
            weights = {name: tensor.clone() for name, tensor in model.parameters.items()}
            self.state = {"error": error, "weights": weights, "epochs": epochs, "misses": 0}
        else:
            self.state["misses"] += 1
        return bool(self.state["misses"] >= _PATIENCE)

    @torch.no_grad()
    def restore_best(self) -> float:
        """Also tells after how many epochs that was."""
        for name, tensor in self.state["weights"].items():
            self._model.parameters[name].copy_(tensor)
        self.state["weights"] = {}
        return float(self.state["epochs"])
