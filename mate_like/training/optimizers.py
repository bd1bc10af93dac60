"""Adam, with Muon for the hidden layers."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_NARROWEST = 32  # layers with fewer inputs or outputs, such as heads, are left to Adam
_MAX_NORM = 1.0


class Optimizer(nn.Module):
    """Takes steps down a loss. Its state is part of its owner's `state_dict`.

    Muon moves a matrix along its momentum with all singular values set to about 1. Torch's own
    always works in bfloat16, which is very slow on processors that lack it. This follows autocast.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], kind: str) -> None:
        super().__init__()
        self.all = [each for each in parameters if each.requires_grad]
        self.matrices = [p for p in self.all if kind == "muon" and _is_hidden(p)]
        others = [p for p in self.all if not (kind == "muon" and _is_hidden(p))]
        self.momenta = nn.ParameterList(
            nn.Parameter(torch.zeros_like(each), requires_grad=False) for each in self.matrices
        )
        self.adam = torch.optim.Adam(others, eps=1e-5, fused=True)

    def minimize(self, loss: Tensor, learning_rate: float) -> None:
        """One step."""
        for parameter in self.all:
            parameter.grad = None
        with torch.autocast(loss.device.type, enabled=False):
            torch.autograd.backward(loss, inputs=self.all)
        nn.utils.clip_grad_norm_(self.all, _MAX_NORM, foreach=True)
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
                if matrix.grad is not None:
                    momentum.lerp_(matrix.grad, 0.1)
                    step = _orthogonalized(matrix.grad.lerp(momentum, 0.9))
                    # At this size, one learning rate suits both methods.
                    matrix.sub_(step, alpha=learning_rate * 0.2 * max(matrix.shape) ** 0.5)
        torch.clear_autocast_cache()  # it holds copies of the old weights

    def get_extra_state(self) -> dict[str, Any]:
        return self.adam.state_dict()

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.adam.load_state_dict(state)


def _is_hidden(parameter: Tensor) -> bool:
    return parameter.ndim == 2 and min(parameter.shape) >= _NARROWEST


def _orthogonalized(matrix: Tensor) -> Tensor:
    """By five steps of Muon's Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    matrix = matrix / (torch.linalg.matrix_norm(matrix) + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        factor = torch.addmm(square, square, square, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix
