"""Shuffle lessons into padded batches of similar length."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgebert_converters.training.lessons import Lesson
from edgebert_converters.training.options import BATCH_SIZES

_MOST_TOKENS = 4096  # bounds the memory that long texts take
_ENOUGH_TOKENS = 720  # to keep a CPU busy; beyond that, more steps teach more than larger ones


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


def plan_epoch(lessons: Sequence[Lesson], batch_size: int | None, seed: str) -> list[list[Lesson]]:
    """Batches of equal cost, which hold `batch_size` lessons on average."""
    shuffler = random.Random(seed)
    mean_length = sum(len(lesson.row.ids) for lesson in lessons) / len(lessons)
    if batch_size is None:
        fewest, most = BATCH_SIZES
        batch_size = min(max(round(_ENOUGH_TOKENS / mean_length), fewest), most)
    room = min(batch_size * mean_length, _MOST_TOKENS)
    planned: list[list[Lesson]] = [[]]
    # Sorting a shuffled list gives other neighbours in each epoch, and the same number of batches.
    for lesson in sorted(shuffler.sample(lessons, len(lessons)), key=lambda x: len(x.row.ids)):
        if planned[-1] and (len(planned[-1]) + 1) * len(lesson.row.ids) > room:
            planned.append([])
        planned[-1].append(lesson)
    shuffler.shuffle(planned)
    return planned


def collate(lessons: Sequence[Lesson], outputs: int, device: torch.device) -> Batch:
    lengths = np.array([len(lesson.row.ids) for lesson in lessons])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids, type_ids = np.zeros((2, *mask.shape), np.int64)
    ids[mask] = np.concatenate([lesson.row.ids for lesson in lessons])
    type_ids[mask] = np.concatenate([lesson.row.type_ids for lesson in lessons])

    rows = np.repeat(np.arange(len(lessons)), [len(lesson.tokens) for lesson in lessons])
    tokens = np.concatenate([lesson.tokens for lesson in lessons])
    values = np.zeros((2, len(rows), outputs), np.float32)
    weights = np.zeros((2, len(rows)), np.float32)
    for at, lesson in enumerate(lessons):
        for side, given in enumerate((lesson.teacher, lesson.gold)):
            if given is not None:
                values[side, rows == at], weights[side, rows == at] = given, 1
    weights /= weights.sum(axis=0)

    inputs = [torch.from_numpy(x).to(device) for x in (ids, type_ids, mask, rows, tokens)]
    sides = (values[0], weights[0], values[1], weights[1])
    targets = Targets(*(torch.from_numpy(x).to(device) for x in sides))
    return Batch(inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], targets)
