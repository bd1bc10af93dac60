"""`mate-like race` and `mate-like draw`."""

import json
import math
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mate_like.cli import flags

if TYPE_CHECKING:
    from mate_like.racing.standings import Standings


def race(
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="Runs' folders, saved agents or line_follower."),
    ],
    track: flags.Tracks = None,
    track_folder: flags.TrackFolder = None,
    from_folder: flags.FromFolder = None,
    config: flags.Config = None,
    laps: Annotated[int | None, typer.Option(help="The laps of a heat.", show_default="1")] = None,
    episodes: Annotated[int, typer.Option(help="The starts, each from every grid place.")] = 10,
    seed: Annotated[int, typer.Option(help="Another seed gives other starts.")] = 0,
    traces: flags.Traces = None,
    assignments: flags.Assignments = None,
    more: flags.Options = "{}",
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Let agents race each other, and print the lap table. One agent drives a time trial."""
    import mate_like as mate

    given: dict[str, Any] = {"config": config, "laps": laps, "from_folder": from_folder}
    given |= {"episodes": episodes, "seed": seed, "traces": traces}
    options = flags.with_flags(more, given | flags.track_flags(track, track_folder))
    standings = mate.race(agents, **flags.with_assignments(options, assignments))
    if as_json:
        print(_as_json(standings))
    else:
        Console().print(_as_table(standings))
        Console().print(Text(standings.verdict), soft_wrap=True)


def _as_table(standings: "Standings") -> Table:
    from mate_like.racing.standings import COLUMNS

    table = Table()
    table.add_column(overflow="fold")
    for name in COLUMNS:
        table.add_column(name, justify="right")
    for label, cells in standings.rows():
        table.add_row(Text(label), *cells)
    return table


def _as_json(standings: "Standings") -> str:
    def figures(track: int | None) -> dict[str, Any]:
        found = {name: standings.figures(name, track) for name in standings.results}
        return {
            name: {key: None if math.isnan(value) else value for key, value in own.items()}
            for name, own in found.items()
        }

    tracks = [{"name": name, "results": figures(at)} for at, name in enumerate(standings.tracks)]
    return json.dumps({"winner": standings.winner, "results": figures(None), "tracks": tracks})


def draw(
    source: Annotated[
        str, typer.Argument(help="A trace or a folder of them; or a run or an agent, to drive now.")
    ],
    color: Annotated[
        str, typer.Option("--color", "--colour", help="speed, reward or throttle.")
    ] = "speed",
    out: Annotated[Path, typer.Option(help="A .png file.")] = Path("lines.png"),
    track: flags.Tracks = None,
    track_folder: flags.TrackFolder = None,
) -> None:
    """Draw the driven lines on the track, coloured by speed or reward."""
    import mate_like as mate

    where, path = flags.track_flags(track, track_folder), Path(source)
    if (path / "policy.agent").is_file() or path.suffix == ".agent" or source == "line_follower":
        if color.lower() != "reward":  # the run's reward file is not needed then
            where["reward_function"] = None
        with tempfile.TemporaryDirectory() as folder:
            mate.race([source], traces=folder, **where)
            mate.draw_traces(folder, out, color)
    else:
        mate.draw_traces(path, out, color, **where)
    Console(stderr=True).print(Text(f"Wrote {out}"), soft_wrap=True)
