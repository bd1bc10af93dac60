"""Keeps a network's inputs near 0 ± 1, whatever the game's units."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

_LEAST_SPREAD = 0.3  # what hardly varies is not magnified further
_LIMIT = 10.0
_SAMPLED_WORLDS = 16


class Scale:
    """Notes what passes through it, but changes only in `adapt`.

    Attributes:
        sums: For each value, the number, the sum and the sum of squares of its samples.
        rows: For each value, its mean, spread and limit.
    """

    def __init__(self, width: int) -> None:
        self.sums = torch.zeros(3, width, dtype=torch.float64)
        self.samples: list[NDArray[Any]] = []
        self.adapt()

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        self.samples.append(values[:_SAMPLED_WORLDS].reshape(-1, values.shape[-1]).copy())
        scaled = torch.addcmul(self.shift, torch.from_numpy(values).float(), self.factor)
        return scaled.clamp_(-_LIMIT, _LIMIT).numpy()

    def adapt(self) -> None:
        """Follow the mean and the spread of all that it has noted."""
        if self.samples:
            rows = torch.from_numpy(np.concatenate(self.samples, dtype=np.float64))
            self.sums[0] += len(rows)
            self.sums[1:] += torch.stack([rows.sum(0), rows.square().sum(0)]).nan_to_num(0, 0, 0)
            self.samples.clear()
        mean, square = self.sums[1:] / self.sums[0].clamp(min=1)
        spread = (square - mean**2).clamp(min=_LEAST_SPREAD**2).sqrt()
        self.rows = torch.stack([mean, spread, torch.full_like(mean, _LIMIT)]).float()
        self.shift, self.factor = (-mean / spread).float(), (1 / spread).float()
