"""The pictures of comparisons and leagues. They need no display."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import mate_like as mate

Array = NDArray[Any]
Curve = tuple[Array, Array]  # seconds, and values
_POINTS = 40


def comparison_figure(
    metric: str,
    results: Mapping[str, tuple[float, float]],
    curve_name: str,
    curves: Mapping[str, Sequence[Curve]],
) -> Figure:
    """Each entry's mean and interval, beside the training curves of those that have any."""
    size = (11 if curves else 6, max(4.0, 0.3 * len(results)))
    figure = Figure(figsize=size, layout="constrained")
    *training, final = figure.subplots(1, 2 if curves else 1, squeeze=False)[0]
    for place, (name, (mean, interval)) in enumerate(results.items()):
        final.errorbar(mean, place, xerr=np.nan_to_num(interval), fmt="o", color=f"C{place}")
        if name in curves:
            seconds, seeds = _on_one_clock(curves[name])
            figures = mate.Evaluation({"curve": seeds})
            middle, spread = figures.mean("curve"), figures.interval("curve")
            training[0].plot(seconds, middle, color=f"C{place}")
            band = middle - spread, middle + spread
            training[0].fill_between(seconds, *band, color=f"C{place}", alpha=0.12, linewidth=0)
    final.set_yticks(range(len(results)), list(results), parse_math=False)
    final.set_xlabel(f"{metric} on unseen episodes", parse_math=False)
    final.invert_yaxis()
    final.grid(axis="x", alpha=0.3)
    for axes in training:
        axes.set_xlabel("seconds")
        axes.set_ylabel(f"{curve_name} while training", parse_math=False)
        axes.grid(alpha=0.3)
    return figure


def _on_one_clock(curves: Sequence[Curve]) -> tuple[Array, Array]:
    """Each seed's means over the same stretches of time, which also smooths them."""
    end = min(seconds[-1] for seconds, _ in curves)
    fine = np.linspace(0, end, 10 * _POINTS)
    values = np.array([np.interp(fine, *curve) for curve in curves])
    return fine.reshape(_POINTS, -1).mean(-1), values.reshape(len(curves), _POINTS, -1).mean(-1)


def league_figure(
    members: Mapping[str, Sequence[str]], payoffs: Array, exploitability: Sequence[float]
) -> Figure:
    """The payoff table, and the exploitability by round."""
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    table, curve = figure.subplots(1, 2)
    (first, rows), (second, columns) = members.items()
    figure.colorbar(table.imshow(payoffs, cmap="coolwarm"), label="payoff of the columns")
    table.set_yticks(range(len(rows)), rows)
    table.set_xticks(range(len(columns)), columns, rotation=90)
    table.set_ylabel(first, parse_math=False)
    table.set_xlabel(second, parse_math=False)
    curve.plot(range(1, len(exploitability) + 1), exploitability, marker="o")
    curve.set(xlabel="round", ylabel="exploitability", ylim=(0, None))
    curve.locator_params(axis="x", integer=True)
    return figure
