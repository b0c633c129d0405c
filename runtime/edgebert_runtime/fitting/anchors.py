"""The points that a fitted head compares a text with. None of them is an example's vector.

Much of a text can be recovered from its vector, and a model file is shipped. So an anchor is the
mean of several neighbouring examples of one label, moved at random by as much as they vary.
"""

import math

import numpy as np

from edgebert_runtime.encoder.pooling import unit_length
from edgebert_runtime.format.spec import Array

MOST_ANCHORS = 2048  # and up to two more for each group
_FOR_EACH_EXAMPLE = 2
_NEIGHBOURS = 8
_FEWEST_FOR_A_MEAN = 4
_MOST_SEARCHED = 2000  # of a label's examples, for neighbours
# The random move's variance, as shares of the neighbours': along their own differences, and in any
# direction. The second keeps the anchors out of the space that the examples span.
_OWN, _ANY = 0.6, 0.15


def make_anchors(vectors: Array, members: Array, seed: int) -> Array:
    """`members` has a column of flags for each group of rows, such as a label's.

    `seed` must stay secret: whoever knew the random numbers could solve for the vectors.
    """
    random = np.random.default_rng(seed)
    groups = [np.flatnonzero(column) for column in members.T if column.any()]
    each = min(_FOR_EACH_EXAMPLE, MOST_ANCHORS / sum(map(len, groups)))
    means, moves = [], []
    for group in groups:
        own = vectors[random.permutation(group)[:_MOST_SEARCHED]]
        around = own[np.arange(math.ceil(each * len(group))) % len(own)]
        # In the rows' order, which does not change with an engine's rounding.
        near = own[np.sort(np.argsort(-around @ own.T, axis=1)[:, :_NEIGHBOURS])]
        mean, count = near.mean(axis=1), near.shape[1]
        blend = random.standard_normal((len(near), 1, count), np.float32) / count**0.5
        means.append(mean)
        moves.append((blend @ (near - mean[:, None]))[:, 0])
    mean, move = np.concatenate(means), np.concatenate(moves)
    # Where each label has one example, only the differences between labels give a scale.
    deviation = move.std() or vectors.std(axis=0).mean() / 2

    def anywhere(*shape: int) -> Array:
        found: Array = _ANY**0.5 * deviation * random.standard_normal(shape, np.float32)
        return found

    local = mean + _OWN**0.5 * move + anywhere(*move.shape)
    # A label's own mean tells best whether a text is in scope. It moves too, or two files that
    # differ by one example would give that example away.
    centres = [
        vectors[group].mean(axis=0) + anywhere(vectors.shape[1]) / len(group) ** 0.5
        for group in groups
        if len(group) >= _FEWEST_FOR_A_MEAN
    ]
    return unit_length(np.vstack([local, *centres]))
