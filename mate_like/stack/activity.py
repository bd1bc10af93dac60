"""Which worlds of a batch take the next step."""

import numpy as np

from mate_like.core.arrays import Array


class Activity:
    """Every layer asks this before a step. Its arrays are replaced, and never changed in place."""

    def __init__(self, num_worlds: int) -> None:
        self.over = np.zeros(num_worlds, bool)
        self.paused: Array | None = None  # worlds that sit out the step under way

    @property
    def resting(self) -> Array:
        """The worlds that the step leaves as they are: those that are over, or paused."""
        return self.over if self.paused is None else self.over | self.paused

    def begin(self, worlds: Array) -> None:
        """New episodes begin in these worlds."""
        if len(worlds) == len(self.over):
            self.over = np.zeros(len(worlds), bool)
        else:
            self.over = self.over.copy()
            self.over[worlds] = False
