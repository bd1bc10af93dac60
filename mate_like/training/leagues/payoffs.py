"""Zero-sum tables of payoffs, in which the rows pay the columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def mixtures(payoffs: Array, kind: str) -> tuple[Array, Array]:
    """The weights of the rows and of the columns: `"nash"`, `"uniform"` or `"latest"`."""
    rows, columns = payoffs.shape
    if kind == "uniform":
        return np.full(rows, 1 / rows), np.full(columns, 1 / columns)
    if kind == "latest":
        return np.eye(rows)[-1], np.eye(columns)[-1]
    return _safest(-payoffs.T), _safest(payoffs)


def _safest(payoffs: Array) -> Array:
    """The mixture of columns whose worst row pays most, by linear programming."""
    from scipy.optimize import linprog

    # With positive payoffs, the least total that makes every row pay 1 is 1 over the value.
    positive = 1 + (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1)
    rows, columns = payoffs.shape
    weights: Array = linprog(np.ones(columns), -positive, -np.ones(rows)).x.clip(0)
    return np.asarray(weights / weights.sum())


def exploitability(payoffs: Array, rows: Array, columns: Array) -> float:
    """The mean of what each side's best member gains over its mixture, against the other's.

    The weights may be shorter than the table, whose later members then have none.
    """
    best_column = (rows @ payoffs[: len(rows)]).max()
    best_row = (payoffs[:, : len(columns)] @ columns).min()
    return float(best_column - best_row) / 2
