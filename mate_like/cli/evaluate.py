"""`mate-like evaluate`."""

import json
import math
import pkgutil
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from mate_like.core.errors import ConfigError

if TYPE_CHECKING:
    from mate_like.adapters.evaluation import Evaluation

AgentName = Annotated[
    str | None, typer.Option(help="A built-in name, or module:Class.", show_default="greedy")
]
Arguments = Annotated[str, typer.Option(help="The agent's arguments, as a JSON object.")]


def evaluate(
    id: Annotated[str, typer.Argument(help="The environment.")] = "MATE-4v8-9-v0",
    config: Annotated[str | None, typer.Option(help="A preset's name or a scenario file.")] = None,
    camera_agent: AgentName = None,
    target_agent: AgentName = None,
    camera_kwargs: Arguments = "{}",
    target_kwargs: Arguments = "{}",
    episodes: int = 100,
    seed: Annotated[int, typer.Option(help="Episode k is the first one of seed + k.")] = 0,
    simulator: Annotated[str, typer.Option(help="local, grpc, or grpc://host:port.")] = "local",
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Play agents against each other, and print means with 95% confidence intervals."""
    from mate_like import factories
    from mate_like.agents.lookup import find_agent

    game = pkgutil.resolve_name(factories.find_spec(id, {}).kwargs["game"])
    agents = {}
    for team, name, text in [
        ("camera", camera_agent, camera_kwargs),
        ("target", target_agent, target_kwargs),
    ]:
        arguments = json_object(f"--{team}-kwargs", text)
        if name or arguments:
            known = game.AGENTS.get(team, {})
            agents[team] = find_agent(name or game.DEFAULT_AGENT, team, known, **arguments)

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Episodes", total=episodes)
        result = factories.evaluate(
            id,
            agents,
            episodes,
            seed,
            progress=lambda finished: bar.update(task, completed=finished),
            config=config,
            simulator=simulator,
        )
    if as_json:
        print(_as_json(result))
    else:
        Console().print(_as_table(result, f"{config or id}, {episodes:,} episodes"))


def json_object(option: str, text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{option} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ConfigError(f"{option} must be a JSON object, such as '{{\"seed\": 0}}'.")
    return value


def _as_json(result: "Evaluation") -> str:
    summary = {
        name: {key: None if math.isnan(value) else value for key, value in figures.items()}
        for name, figures in result.summary().items()
    }
    episodes = {name: values.tolist() for name, values in result.episodes.items()}
    return json.dumps({"summary": summary, "episodes": episodes})


def _as_table(result: "Evaluation", title: str) -> Table:
    table = Table("", title=Text(title))
    table.add_column("mean", justify="right")
    table.add_column("95% interval", justify="right")
    for name, figures in result.summary().items():
        decimals = 3 if abs(figures["mean"]) < 10 else 1
        interval = "" if math.isnan(figures["ci95"]) else f"± {figures['ci95']:,.{decimals}f}"
        table.add_row(Text(name), f"{figures['mean']:,.{decimals}f}", interval)
    return table
