"""The `GameSpec` of a scenario."""

from collections.abc import Mapping

import numpy as np
from gymnasium import spaces

from mate_like.core.spec import Field, GameSpec, Parameter, TeamSpec
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.fields.table import METRICS, field_table
from mate_like.envs.tracking.observations.layout import (
    Ranges,
    Unit,
    observation_layout,
    split_state,
    state_units,
)
from mate_like.envs.tracking.records import Counts
from mate_like.envs.tracking.scenarios.schema import Scenario


def describe(scenario: Scenario) -> GameSpec:
    counts = scenario.counts
    values = {name: scenario.number(name) for name in at.PARAMETERS}
    most = {
        name: max(value, scenario.parameter_limits.get(name, 0)) for name, value in values.items()
    }
    turn = most["camera.rotation_step"]
    zoom = most["camera.zooming_step"]
    step = most["target.step_size"]
    ranges = Ranges(
        max(most["camera.max_sight_range"], most["target.sight_range"], step), max(turn, zoom)
    )
    state_space = ranges.box(state_units(counts), np.float64)
    return GameSpec(
        name="tracking",
        teams=(
            _team("camera", counts, ranges, turn, zoom),
            _team("target", counts, ranges, step, step),
        ),
        config=scenario.model_dump(mode="json", exclude_none=True),
        info=METRICS,
        fields={name: field for name, (field, _) in field_table(counts).items()},
        parameters={
            name: Parameter(value, *_allowed(name, ranges))
            for name, value in values.items()
            if tuple(name.split(".")) not in scenario.lists
        },
        state_space=state_space,
        render_fps=30,
        shuffles_agents=scenario.shuffle_entities,
    )


def finite_state_space(space: spaces.Box, counts: Counts, most: Mapping[str, float]) -> spaces.Box:
    """The state's `space`, with the `most` of each part that has no upper bound there."""
    low, high = space.low.copy(), space.high.copy()
    high[: at.CENTRES] = max(counts)
    flags = np.flatnonzero([unit is Unit.FLAG for unit in state_units(counts)])
    low[flags] = -1  # rescaling keeps them 0 or 1
    for name, value in most.items():
        split_state(high, counts)[name][:] = value
    return spaces.Box(low, high, dtype=np.float64)


def _allowed(name: str, ranges: Ranges) -> tuple[float, float]:
    """The values that the scenario's rules allow and that observations have room for."""
    if name.endswith(("sight_range", "step_size")):
        return 1e-3, max(Unit.LENGTH.high, ranges.length)
    if name.endswith("_step"):
        return 1e-3, max(Unit.ANGLE.high, ranges.angle)
    limits = {
        "bounty_factor": (0, 1e6),
        "camera.radius": (1e-3, 800),
        "camera.min_viewing_angle": (1e-3, 180),
    }
    return limits.get(name, (0, 1))


def counts_of(game: GameSpec) -> Counts:
    return game.teams[0].size, game.teams[1].size, game.fields["camera_obstacle_view_mask"].shape[1]


def _team(name: str, counts: Counts, ranges: Ranges, *action_limits: float) -> TeamSpec:
    high = np.array(action_limits, np.float32)
    return TeamSpec(
        name,
        size=counts[name == "target"],
        observation_space=ranges.box(observation_layout(name, counts).units),
        action_space=spaces.Box(-high, high),
        shared_reward=True,
        info=dict.fromkeys(["raw_reward", "normalized_raw_reward"], Field(summary="sum")),
    )
