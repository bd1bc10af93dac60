"""`mate-like generate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from mate_like.core.errors import ConfigError


def generate(
    num_cameras: Annotated[int, typer.Option("--num-cameras", "--cameras")] = 4,
    num_targets: Annotated[int, typer.Option("--num-targets", "--targets")] = 8,
    num_obstacles: Annotated[int, typer.Option("--num-obstacles", "--obstacles")] = 0,
    num_cargoes_per_target: int = 8,
    obstacle_transmittance: float = 0.1,
    seed: int = 0,
    path: Annotated[
        Path | None,
        typer.Option("--path", "--out", help="A .yaml or .json file.", show_default="print it"),
    ] = None,
) -> None:
    """Write a scenario, with the cameras spread so that every point is near one."""
    import yaml

    from mate_like.envs.tracking.scenarios.generation import generate_scenario

    overrides: dict[str, Any] = {"num_cargoes_per_target": num_cargoes_per_target}
    if num_obstacles:
        overrides["obstacle"] = {"transmittance": obstacle_transmittance}
    scenario = generate_scenario(num_cameras, num_targets, num_obstacles, seed, **overrides)
    as_json = path is not None and path.suffix.lower() == ".json"
    text = (
        json.dumps(scenario)
        if as_json
        else yaml.safe_dump(scenario, sort_keys=False, default_flow_style=None)
    )
    if path is None:
        print(text, end="")
        return
    try:
        path.write_text(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
