"""What rules add to a game's spaces, metrics and parameters."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError, RuleError
from mate_like.core.spec import Field, GameSpec, Parameter
from mate_like.envs.tracking.custom.play import MOST_OBSERVED, extra_observations
from mate_like.envs.tracking.custom.referee import TEAMS, Referee, starting_memory
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.scenarios.description import counts_of

MOST_REMEMBERED = 1e18


def declared(game: GameSpec, rules: Sequence[Rule]) -> GameSpec:
    """The game with what the rules' attributes declare."""
    parameters, info, teams = dict(game.parameters), dict(game.info), list(game.teams)
    remembered = 0
    for rule in rules:
        name = type(rule).__name__
        remembered += sum(each.size for each in starting_memory(rule, counts_of(game)).values())
        for key, parameter in rule.parameters.items():
            if not isinstance(parameter, Parameter) or key in parameters:
                raise ConfigError(f"{key!r} of {name} must be a mate.Parameter with a new name.")
            parameters[key] = parameter
        for key, summary in rule.summaries.items():
            if summary not in ("mean", "sum", "last") or key in game.info:
                raise ConfigError(f"{key!r} of {name} must be a new metric's mean, sum or last.")
            info[key] = Field(summary=summary)
        for team, limits in rule.actions.items():
            index = game.team_index(team)
            actions = _widened(teams[index].action_space, np.abs(limits))
            teams[index] = replace(teams[index], action_space=actions)
    state_space = _widened(game.state_space, np.full(remembered, MOST_REMEMBERED))
    fields = {**game.fields, "state": Field(state_space.shape)}
    changes = {"parameters": parameters, "info": info, "fields": fields}
    return replace(game, teams=tuple(teams), state_space=state_space, **changes)  # type: ignore[arg-type]


def discovered(game: GameSpec, referee: Referee) -> GameSpec:
    """The game with the metrics and observations that the rules give in one trial world.

    A rule that fails here is reported when it fails in play, where the user can see it.
    """
    world, counts = np.arange(1), counts_of(game)
    referee.accepts_new_metrics = True
    step = {"terminated": np.zeros(1, bool)}
    for team in game.teams:
        step[f"{team.name}.reward"] = np.zeros(1)
        step[f"{team.name}.action"] = np.zeros((1, team.size, *(team.action_space.shape or ())))
    with contextlib.suppress(RuleError):
        referee.call("after_step", world, step)
    if taken := sorted(referee.metrics.keys() & game.fields.keys()):
        raise ConfigError(f"A rule's metric cannot be called {taken[0]!r}, as the game has that.")
    info = {**dict.fromkeys(referee.metrics, Field(summary="mean")), **game.info}
    widths = dict.fromkeys(TEAMS, 0)
    with contextlib.suppress(RuleError):
        blanks = {
            team.name: np.zeros((1, count, *(team.observation_space.shape or ())), np.float32)
            for team, count in zip(game.teams, counts, strict=False)
        }
        for name, arrays in extra_observations(referee, world, blanks).items():
            widths[name] = sum(array.shape[2] for array in arrays)
    teams = tuple(
        replace(
            t, observation_space=_widened(t.observation_space, [MOST_OBSERVED] * widths[t.name])
        )
        for t in game.teams
    )
    return replace(game, teams=teams, info={**game.info, **info})


def _widened(space: object, limits: Sequence[float] | Array) -> spaces.Box:
    box = cast(spaces.Box, space)
    more = np.array(limits, box.dtype)
    return spaces.Box(np.append(box.low, -more), np.append(box.high, more), dtype=box.dtype.type)
