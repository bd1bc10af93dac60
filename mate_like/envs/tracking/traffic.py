"""Counts of messages, as `(worlds, sender, recipient)`."""

from collections.abc import Iterable

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.message import Message
from mate_like.kernels.jit import kernel


@kernel
def count_mail(
    counts: Array, worlds: Array, senders: Array, recipients: Array, kept: Array
) -> None:
    for row in range(len(worlds)):
        place = np.uint64(worlds[row]), np.uint64(senders[row]), np.uint64(recipients[row])
        counts[place] += kept[row]


@kernel
def clear_counts(worlds: Array, of_cameras: Array, of_targets: Array, fines: Array) -> None:
    for world in worlds:
        of_cameras[world], of_targets[world], fines[world] = 0, 0, 0


def count_messages(messages: Iterable[Message], team: str, shape: tuple[int, ...]) -> Array:
    counts = np.zeros(shape, np.int64)
    for message in messages:
        if message.team == team:
            counts[message.world, message.sender, message.recipient] += 1
    return counts
