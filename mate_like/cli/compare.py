"""`mate-like compare`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mate_like.cli import flags

if TYPE_CHECKING:
    from mate_like.training.comparison import Comparison


def compare(
    entries: Annotated[
        list[str],
        typer.Argument(metavar="RUN_OR_AGENT...", help="Runs' folders, saved agents or names."),
    ],
    id: flags.Id = None,
    team: Annotated[str | None, typer.Option(help="The team that they play for.")] = None,
    config: flags.Config = None,
    opponent: flags.Opponent = None,
    rule: flags.Rules = None,
    wrapper: flags.Wrappers = None,
    dropout: flags.Dropout = None,
    delay: flags.Delay = None,
    reach: flags.Range = None,
    more: flags.Options = "{}",
    episodes: int = 256,
    seed: Annotated[int, typer.Option(help="Another seed gives other episodes.")] = 10**6,
    metric: Annotated[str | None, typer.Option(help="The result to show and to plot.")] = None,
    plot: Annotated[
        Path, typer.Option("--plot", "--out", help="A .png, .svg or .pdf file.")
    ] = Path("comparison.png"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Play runs and agents on the same unseen episodes, by default in the runs' own game."""
    import mate_like as mate
    from mate_like.training.comparison import check_plot_path

    check_plot_path(plot)
    given: dict[str, Any] = {
        "id": id,
        "team": team,
        "config": config,
        "opponent": opponent,
        "metric": metric,
    }
    given |= {"episodes": episodes, "seed": seed}
    given |= flags.game_flags(rule, wrapper, dropout, delay, reach)
    result = mate.compare(entries, **flags.with_flags(more, given))
    if as_json:
        print(_as_json(result))
    else:
        print_comparison(result, episodes)
    result.plot(plot)
    Console(stderr=True).print(Text(f"Wrote {plot}"), soft_wrap=True)


def print_comparison(result: "Comparison", episodes: int) -> None:
    caption = f"{episodes:,} unseen episodes; 95% intervals, over seeds if there are several"
    table = Table(title=Text(result.game), caption=caption)
    table.add_column(overflow="fold")
    table.add_column("seeds", justify="right")
    for name in result.columns:
        table.add_column(Text(name), justify="right", no_wrap=True)
    for name, seeds in result.results.items():
        cells = (result.cell(name, column) for column in result.columns)
        table.add_row(Text(name), str(len(seeds)), *cells)
    Console().print(table)


def _as_json(result: "Comparison") -> str:
    def entry(name: str, metric: str) -> dict[str, object]:
        mean, interval = (x if math.isfinite(x) else None for x in result.figure(name, metric))
        seeds = [each.mean(metric) for each in result.results[name]]
        return {"mean": mean, "ci95": interval, "seeds": seeds if mean is not None else None}

    return json.dumps({n: {m: entry(n, m) for m in result.columns} for n in result.results})
