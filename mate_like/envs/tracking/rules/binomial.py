"""Exact binomial draws, in time that grows with the logarithm of the number of trials."""

import math

from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import random

_FEW_TRIALS = 32


@inline
def binomial(owner: Record, trials: int, chance: float) -> int:
    """How many of `trials` uniform numbers from `owner`'s stream would fall below `chance`.

    Their median has a beta distribution, and drawing it settles half of them at once.
    """
    successes = 0
    while trials > _FEW_TRIALS and chance < 1:
        rank = (trials + 1) // 2
        lower = _gamma(owner, rank)
        median = lower / (lower + _gamma(owner, trials + 1 - rank))
        if median < chance:
            successes += rank
            trials -= rank
            chance = (chance - median) / (1 - median)
        else:
            trials = rank - 1
            chance /= median
    if chance >= 1:
        return successes + trials
    for _ in range(trials):
        successes += random(owner) < chance
    return successes


@inline
def _gamma(owner: Record, shape: int) -> float:
    """By Marsaglia and Tsang's method."""
    centre = shape - 1 / 3
    while True:
        radius = math.sqrt(-2 * math.log1p(-random(owner)))
        normal = radius * math.cos(2 * math.pi * random(owner))
        factor = (1 + normal / math.sqrt(9 * centre)) ** 3
        if factor > 0:
            bound = normal * normal / 2 + centre * (1 - factor + math.log(factor))
            if math.log1p(-random(owner)) < bound:
                return centre * factor
