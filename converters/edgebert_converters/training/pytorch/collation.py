"""Pad a batch of training rows into tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgebert_converters.targets.rows import TrainingRow


class Targets(NamedTuple):
    """A row for each decision. Where a row has both kinds of target, each has half the weight."""

    teacher: Tensor
    teacher_weight: Tensor
    gold: Tensor
    gold_weight: Tensor


class Batch(NamedTuple):
    ids: Tensor
    type_ids: Tensor
    mask: Tensor
    # Each decision's row, and its token in that row.
    rows: Tensor
    tokens: Tensor
    targets: Targets


def collate(rows: Sequence[TrainingRow], outputs: int, device: torch.device) -> Batch:
    lengths = np.array([len(row.input.ids) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids, type_ids = np.zeros((2, *mask.shape), np.int64)
    ids[mask] = np.concatenate([row.input.ids for row in rows])
    type_ids[mask] = np.concatenate([row.input.type_ids for row in rows])

    places = np.repeat(np.arange(len(rows)), [len(row.tokens) for row in rows])
    tokens = np.concatenate([row.tokens for row in rows])
    values = np.zeros((2, len(places), outputs), np.float32)
    weights = np.zeros((2, len(places)), np.float32)
    for at, row in enumerate(rows):
        for side, given in enumerate((row.teacher, row.gold)):
            if given is not None:
                values[side, places == at], weights[side, places == at] = given, 1
    weights /= weights.sum(axis=0)

    inputs = [torch.from_numpy(x).to(device) for x in (ids, type_ids, mask, places, tokens)]
    sides = (values[0], weights[0], values[1], weights[1])
    targets = Targets(*(torch.from_numpy(x).to(device) for x in sides))
    return Batch(inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], targets)
