"""`mate-like evaluate`."""

import contextlib
import json
import math
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from mate_like.cli import flags
from mate_like.cli.flags import json_object, named, with_flags
from mate_like.core.checks import check_writable, whole_number
from mate_like.core.errors import ConfigError

if TYPE_CHECKING:
    from mate_like.adapters.evaluation import Evaluation

_DEFAULTS = {
    "--enhanced-observation": "both",
    "--shared-field-of-view": "both",
    "--no-communication": "both",
    "--render-communication": "20",
}
_NOT_REPEATED = (
    *("-agent", "-kwargs", "--options", "--config", "--tracks", "--from", "--demo-team", "--video"),
    *("--reward-function", "--model-metadata", "--simulator", "--settings", "--opponent"),
    *("--enhanced-observation", "--shared-field-of-view", "--no-communication"),
)

AgentName = Annotated[
    str | None,
    typer.Option(help="A built-in name, a saved agent, or module:Class.", show_default=False),
]
Teams = Annotated[str, typer.Option(metavar="[TEAM]", help="For both teams, camera or target.")]
Levels = Annotated[int | None, typer.Option(help="Let your own agent give discrete actions.")]
Arguments = Annotated[str, typer.Option(help="The agent's arguments, as a JSON object.")]


def evaluate(
    id: Annotated[str, typer.Argument(help="The environment.")] = "MATE-4v8-9-v0",
    config: Annotated[str | None, typer.Option(help="A preset's name or a scenario file.")] = None,
    camera_agent: AgentName = None,
    target_agent: AgentName = None,
    racer_agent: AgentName = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="TEAM=AGENT", help="The agent of any team.")
    ] = None,
    camera_kwargs: Arguments = "{}",
    target_kwargs: Arguments = "{}",
    racer_kwargs: Arguments = "{}",
    rule: Annotated[
        list[str] | None,
        typer.Option(help="A rule's name or module:Class, then any arguments as a JSON object."),
    ] = None,
    track: flags.Tracks = None,
    track_folder: flags.TrackFolder = None,
    traces: flags.Traces = None,
    reward_function: Annotated[Path | None, typer.Option(help="A racetrack's .py file.")] = None,
    model_metadata: Annotated[Path | None, typer.Option(help="A racetrack's .json file.")] = None,
    more: Annotated[
        str, typer.Option("--options", help="Options of mate.make, as a JSON object.")
    ] = "{}",
    episodes: int = 100,
    seed: Annotated[int, typer.Option(help="Another seed gives other episodes.")] = 0,
    simulator: Annotated[
        str | None, typer.Option(help="local, grpc, or grpc://host:port.", show_default="local")
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(help="Seconds to wait for a remote simulator.", show_default="60"),
    ] = None,
    enhanced_observation: Teams = "none",
    shared_field_of_view: Teams = "none",
    no_communication: Teams = "none",
    camera_discrete_levels: Levels = None,
    target_discrete_levels: Levels = None,
    render: Annotated[bool, typer.Option(help="Watch the episodes in a window.")] = False,
    render_communication: Annotated[
        int, typer.Option(metavar="[STEPS]", help="Draw messages as arrows that last this long.")
    ] = 0,
    video: Annotated[
        Path | None, typer.Option(help="Record the first episode: .gif or .mp4.")
    ] = None,
    video_steps: Annotated[int, typer.Option(min=1, help="The most steps to record.")] = 600,
    demo: Annotated[Path | None, typer.Option(help="Record one agent for ML-Agents.")] = None,
    demo_team: Annotated[str | None, typer.Option(help="Whose first agent to record.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Play agents against each other, and print means with 95% confidence intervals."""
    import mate_like as mate
    from mate_like import spectating
    from mate_like.adapters.video import check_video_path
    from mate_like.agents.lookup import find_agent
    from mate_like.building import find_spec

    game = pkgutil.resolve_name(find_spec(id, {}).kwargs["game"])
    agents: dict[str, Any] = {}
    for team, name, text in [
        ("camera", camera_agent, camera_kwargs),
        ("target", target_agent, target_kwargs),
        ("racer", racer_agent, racer_kwargs),
    ]:
        arguments = json_object(f"--{team}-kwargs", text)
        if name and not arguments and team not in getattr(game, "AGENTS", {}):
            agents[team] = name  # only the game itself knows its teams
        elif name or arguments:
            known = game.AGENTS.get(team, {})
            agents[team] = find_agent(name or game.DEFAULT_AGENT, team, known, **arguments)
    for text in agent or ():
        team, _, name = (part.strip() for part in text.partition("="))
        if not name or team in agents:
            raise ConfigError(f"--agent takes TEAM=AGENT, once for each team, not '{text}'.")
        agents[team] = name

    requested = [
        (mate.EnhancedObservation, enhanced_observation),
        (mate.SharedFieldOfView, shared_field_of_view),
        (mate.NoCommunication, no_communication),
        (mate.DiscreteCamera, camera_discrete_levels),
        (mate.DiscreteTarget, target_discrete_levels),
        (mate.RenderCommunication, render_communication or None),
    ]
    wrappers = [mate.WrapperSpec(*pair) for pair in requested if pair[1] not in (None, "none")]
    given = {
        "config": config,
        "rules": [_rule(text) for text in rule] if rule else None,
        "simulator": simulator,
        "timeout": timeout,
        **flags.track_flags(track, track_folder),
        "reward_function": reward_function,
        "model_metadata": model_metadata,
    }
    options: dict[str, Any] = flags.with_wrappers(with_flags(more, given), wrappers)
    if demo_team and demo is None:
        raise ConfigError("--demo-team needs --demo.")
    if video is not None:
        check_video_path(video)
        list(mate.watch(id, agents, seed, 0, **options))  # a game without pictures fails now
    if demo is not None:
        from mate_like.adapters.demo import record_demo
        from mate_like.adapters.evaluation import episode_seeds

        seeds = episode_seeds(whole_number("seed", seed, 0), whole_number("episodes", episodes, 1))
        unseated: dict[str, Any] = {"seat": None}
        with contextlib.closing(mate.make(id, **unseated, **options)) as env:
            record_demo(check_writable(demo), env, agents, demo_team, seeds.tolist())

    recorders = [] if traces is None else [mate.WrapperSpec(mate.RecordTraces, traces)]
    recorded: dict[str, Any] = options | {"wrappers": wrappers + recorders}
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar_console = Console(stderr=True, quiet=not console.is_terminal)
    with Progress(*columns, console=bar_console, transient=True) as bar:
        task = bar.add_task("Episodes", total=episodes)
        result = spectating.evaluate(
            id,
            agents,
            episodes,
            seed,
            progress=lambda finished: bar.update(task, completed=finished),
            render_mode="human" if render else None,
            **recorded,
        )
    if as_json:
        print(_as_json(result))
    else:
        Console().print(_as_table(result, f"{config or id}, {episodes:,} episodes"))
    if video is not None:
        with console.status("Recording"):
            mate.save_video(mate.watch(id, agents, seed, video_steps, **options), video)
        console.print(Text(f"Wrote {video}"))


def with_default_values(arguments: list[str]) -> list[str]:
    """As in MATE, some options may be given without a value."""
    completed = []
    for argument, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        bare = argument in _DEFAULTS and following.startswith("-")
        completed.append(f"{argument}={_DEFAULTS[argument]}" if bare else argument)
    return completed


def refuse_repeats(arguments: list[str]) -> None:
    """Users may expect these options to add up, but the parser would keep only the last."""
    names = [argument.partition("=")[0] for argument in arguments if argument.startswith("--")]
    for name in names:
        if name != "--agent" and name.endswith(_NOT_REPEATED) and names.count(name) > 1:
            raise ConfigError(f"{name} is given more than once, and takes one value.")


def _as_json(result: "Evaluation") -> str:
    import numpy as np

    summary = {
        name: {key: value if math.isfinite(value) else None for key, value in figures.items()}
        for name, figures in result.summary().items()
    }
    episodes = {}
    for name, values in result.episodes.items():
        entries = values.astype(object)
        entries[~np.isfinite(values)] = None  # JSON has no NaN and no infinity
        episodes[name] = entries.tolist()
    candidates = {team: chosen.tolist() for team, chosen in result.candidates.items()}
    seeds = result.seeds.tolist()
    return json.dumps(
        {"summary": summary, "episodes": episodes, "seeds": seeds, "candidates": candidates}
    )


def _as_table(result: "Evaluation", title: str) -> Table:
    table = Table("", title=Text(title))
    table.add_column("mean", justify="right")
    table.add_column("95% interval", justify="right")
    for name, figures in result.summary().items():
        decimals = 3 if abs(figures["mean"]) < 10 else 1
        interval = "" if math.isnan(figures["ci95"]) else f"± {figures['ci95']:,.{decimals}f}"
        table.add_row(Text(name), f"{figures['mean']:,.{decimals}f}", interval)
    return table


def _rule(text: str) -> dict[str, Any]:
    from mate_like.envs.tracking.custom.naming import import_rule

    entry = named("--rule", text)
    return {**entry, "name": import_rule(entry["name"])}
