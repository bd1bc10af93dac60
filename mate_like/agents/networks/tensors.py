"""Running a user's torch module without disturbing it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from mate_like.core.arrays import Array


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Without gradients and in eval mode; afterwards, each submodule has its own mode back."""
    training = [each for each in module.modules() if each.training]
    try:
        for each in training:
            each.training = False
        with torch.no_grad():
            yield
    finally:
        for each in training:
            each.training = True


def as_array(tensor: torch.Tensor) -> Array:
    """A copy in NumPy, of float32 unless it holds whole numbers."""
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"expected a tensor, got {type(tensor).__name__}")
    if tensor.is_floating_point():
        tensor = tensor.float()
    return tensor.detach().cpu().numpy().copy()
