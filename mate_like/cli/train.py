"""`mate-like train` and `mate-like league`."""

import contextlib
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from mate_like.cli import flags
from mate_like.cli.compare import print_comparison
from mate_like.core.errors import ConfigError

_SHOWN = "steps", "round", "exploitability", "coverage_rate", "reward", "episode_return"
_LINE_SECONDS = 5.0  # between two lines of progress, where there is no terminal

Names = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ALGORITHM] [ID]",
        help="ippo, mappo, tarmac, i2c, iql, qmix, maddpg or module:Class, and an environment.",
        show_default=False,
    ),
]


def train(
    names: Names = None,
    id: flags.Id = None,
    team: Annotated[str | None, typer.Option(help="The team that learns.")] = None,
    seconds: flags.Seconds = None,
    steps: flags.Steps = None,
    seed: flags.Seed = None,
    out: flags.Out = None,
    resume: flags.Resume = False,
    config: flags.Config = None,
    from_folder: flags.FromFolder = None,
    track: flags.Tracks = None,
    track_folder: flags.TrackFolder = None,
    opponent: flags.Opponent = None,
    rule: flags.Rules = None,
    wrapper: flags.Wrappers = None,
    dropout: flags.Dropout = None,
    delay: flags.Delay = None,
    reach: flags.Range = None,
    messages: flags.Messages = None,
    recurrent: flags.Recurrent = None,
    hierarchical: Annotated[bool | None, typer.Option(help="Cameras select targets.")] = None,
    device: flags.Device = None,
    threads: flags.Threads = None,
    settings: flags.SettingsFile = None,
    assignments: flags.Assignments = None,
    more: flags.Options = "{}",
    episodes: Annotated[int, typer.Option(min=0, help="How many to evaluate on at the end.")] = 64,
    video: Annotated[Path | None, typer.Option(help="Record an episode: .gif or .mp4.")] = None,
    video_steps: Annotated[int, typer.Option(min=1, help="The most steps to record.")] = 300,
) -> None:
    """Train a team, by default the cameras of MATE-4v8-9 with the best recipe for 60 seconds."""
    import mate_like as mate
    from mate_like.adapters.video import check_video_path
    from mate_like.games import game_class
    from mate_like.training.comparison import UNSEEN

    given: dict[str, Any] = {
        "team": team,
        "seconds": seconds,
        "steps": steps,
        "seed": seed,
        "config": config,
    }
    given |= {"opponent": opponent, "messages": messages, "recurrent": recurrent}
    given |= {"hierarchical": hierarchical, "device": device, "threads": threads}
    given |= flags.game_flags(rule, wrapper, dropout, delay, reach)
    given |= {"from_folder": from_folder, **flags.track_flags(track, track_folder)}
    asked, out = _asked(names, id, out, resume, flags.with_flags(more, given), assignments)
    if video is not None:
        check_video_path(video)
    with _showing_progress("train") as report:
        run = mate.train(out=out, resume=resume, settings=settings, progress=report, **asked)

    console, game = Console(), run.status["game"]
    spent = f"{run.status['steps']:,} steps in {run.status['seconds']:.0f} s"
    console.print(
        Text(f"Trained for {spent}. The policy is {run.folder / 'policy.agent'}"), soft_wrap=True
    )
    if episodes and not game["endless"]:
        usual = game_class(game["name"]).DEFAULT_AGENT
        usual = "line_follower" if run.settings["team"] == "racer" else usual
        print_comparison(mate.compare([run, usual], episodes=episodes), episodes)
    if video is not None:
        mate.save_video(mate.watch(**run.match(), seed=UNSEEN, steps=video_steps), video)
        console.print(Text(f"Wrote {video}"), soft_wrap=True)


def league(
    names: Names = None,
    id: flags.Id = None,
    mixture: Annotated[str | None, typer.Option(help="nash, uniform or latest.")] = None,
    rounds: Annotated[int | None, typer.Option(help="The responses of each team.")] = None,
    seconds: flags.Seconds = None,
    steps: flags.Steps = None,
    seed: flags.Seed = None,
    episodes: Annotated[int | None, typer.Option(help="How many make one payoff.")] = None,
    start: Annotated[
        list[str] | None, typer.Option(help="A built-in agent that both teams start with.")
    ] = None,
    out: flags.Out = None,
    resume: flags.Resume = False,
    config: flags.Config = None,
    rule: flags.Rules = None,
    wrapper: flags.Wrappers = None,
    dropout: flags.Dropout = None,
    delay: flags.Delay = None,
    reach: flags.Range = None,
    messages: flags.Messages = None,
    recurrent: flags.Recurrent = None,
    device: flags.Device = None,
    threads: flags.Threads = None,
    settings: flags.SettingsFile = None,
    assignments: flags.Assignments = None,
    more: flags.Options = "{}",
) -> None:
    """Train both teams against each other's mixtures, by default on MATE-2v4-0 for 20 minutes."""
    import mate_like as mate

    given: dict[str, Any] = {
        "mixture": mixture,
        "rounds": rounds,
        "seconds": seconds,
        "steps": steps,
        "seed": seed,
    }
    given |= {"episodes": episodes, "start": start or None, "config": config, "messages": messages}
    given |= {"recurrent": recurrent, "device": device, "threads": threads}
    given |= flags.game_flags(rule, wrapper, dropout, delay, reach)
    asked, out = _asked(names, id, out, resume, flags.with_flags(more, given), assignments)
    with _showing_progress("league") as report:
        result = mate.league(out=out, resume=resume, settings=settings, progress=report, **asked)

    table = Table("member", *(escape(f"{team} weight") for team in result.teams), "exploitability")
    members, weights = result.members[result.teams[0]], result.weights().values()
    by_round = dict(enumerate(result.exploitability, len(members) - len(result.exploitability)))
    for place, name in enumerate(members):
        found = f"{by_round[place]:.3f}" if place in by_round else ""
        table.add_row(name, *(f"{each[place]:.2f}" for each in weights), found)
    files = ", ".join([*(f"{team}.agent" for team in result.teams), "payoffs.csv"])
    Console().print(table)
    Console().print(Text(f"{result.folder} has {files} and league.png"), soft_wrap=True)


def _asked(
    names: list[str] | None,
    id: str | None,
    out: Path | None,
    resume: bool,
    options: dict[str, Any],
    assignments: list[str] | None,
) -> tuple[dict[str, Any], Path | None]:
    """Tell the algorithm from the id, which has a dash, and from the folder of `--resume DIR`."""
    for key, name in [("id", id), *((None, each) for each in names or ())]:
        if name is None:
            continue
        if key is None and resume and out is None and Path(name).is_dir():
            out = Path(name)
            continue
        key = key or ("id" if "-" in name or name.lower() == "racetrack" else "algorithm")
        if options.setdefault(key, name) != name:
            raise ConfigError(f"Two are given as the {key}: '{options[key]}' and '{name}'.")
    options = flags.with_assignments(options, assignments)
    for key in options.keys() & {"out", "resume", "settings", "progress"}:
        raise ConfigError(f"{key} is no setting.")
    return options, out


@contextlib.contextmanager
def _showing_progress(command: str) -> Iterator[Callable[[float, Mapping[str, float]], None]]:
    """A bar in a terminal, and otherwise a line now and then."""
    console, printed_at = Console(stderr=True), time.monotonic()
    text = TextColumn("{task.description}", markup=False)
    columns = BarColumn(20), TaskProgressColumn(), TimeElapsedColumn(), text
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("starting", total=1)

    def report(share: float, row: Mapping[str, float]) -> None:
        nonlocal printed_at
        figures = "  ".join(f"{key} {_short(row[key])}" for key in _SHOWN if key in row)
        bar.update(task, completed=share, description=figures)
        if bar.disable and (share == 1 or time.monotonic() - printed_at > _LINE_SECONDS):
            printed_at = time.monotonic()
            console.print(Text(f"{share:4.0%}  {figures}"), soft_wrap=True)

    try:
        with bar:
            yield report
    except KeyboardInterrupt as interrupt:
        for folder in interrupt.args:
            again = f"mate-like {command} --resume --out {shlex.quote(folder)}"
            console.print(Text(f"Stopped. To go on: {again}"), soft_wrap=True)
        raise typer.Exit(130) from None


def _short(value: float) -> str:
    return f"{value:,.0f}" if value == round(value, 0) or abs(value) >= 100 else f"{value:.3f}"
