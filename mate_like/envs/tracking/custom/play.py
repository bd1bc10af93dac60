"""A step with rules between its parts."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mate_like.core.arrays import Array, as_array, read_only
from mate_like.envs.tracking.custom.referee import TEAMS, Referee
from mate_like.envs.tracking.observations.layout import observation_layout
from mate_like.envs.tracking.rules.stepping import EVERYWHERE, LOOK, MOVE, SETTLE, WRITE


def play_by_rules(
    referee: Referee,
    run: Callable[[int], None],
    chosen: Array,
    actions: tuple[Array, Array],
    outcomes: Array,
    over: Array,
    is_new: bool,
) -> None:
    """`run` plays the given parts of the step. Those with no hook between them share one call."""
    records = referee.arrays.worlds
    if is_new:
        rows = np.arange(len(chosen))
    elif not len(actions[1]):  # a read moves nothing
        rows = np.arange(0)
    else:
        rows = np.flatnonzero(
            ~(records["terminated"] | records["truncated"] | records["is_paused"])
        )
    worlds = chosen[rows]
    moves = {} if is_new else dict(zip(("camera.action", "target.action"), actions, strict=True))

    def call(hook: str, arrays: Mapping[str, Array]) -> None:
        is_all = len(rows) == len(chosen)
        given = {name: values if is_all else values[rows] for name, values in arrays.items()}
        spent = () if hook == "before_move" else moves  # actions, once the move is over
        referee.call(hook, worlds, given | {name: read_only(given[name].view()) for name in spent})
        for name, values in () if is_all else arrays.items():
            values[rows] = given[name]

    parts = 0
    stages = [
        (0, "before_move"),
        (MOVE, "after_move"),
        (LOOK, "after_look"),
        (SETTLE, "after_step"),
    ]
    for part, hook in stages:
        parts |= part | (EVERYWHERE if is_new else 0)
        if not (len(rows) and referee.having[hook]) or (is_new and hook != "after_look"):
            continue
        if parts:
            run(parts)
        parts = 0
        if hook == "after_step":
            rewards = {f"{team}.reward": outcomes[f"{team}_reward"] for team in TEAMS}
            call(hook, {**moves, **rewards, "terminated": outcomes["terminated"]})
            _take_verdict(records, outcomes, over)
        else:
            call(hook, moves)
    run(parts | WRITE)


def _take_verdict(records: Array, outcomes: Array, over: Array) -> None:
    """After a step of all worlds, whose rewards and ends the rules may have changed."""
    records["terminated"] = terminated = outcomes["terminated"]
    records["truncated"] = outcomes["truncated"] = outcomes["truncated"] & ~terminated
    over[:] = terminated | outcomes["truncated"]
    for team in TEAMS:
        outcomes[f"{team}_normalized"] = outcomes[f"{team}_reward"] / records["best_return"]


def extra_observations(
    referee: Referee, chosen: Array, observations: Mapping[str, Array | None]
) -> dict[str, list[Array]]:
    """Call `observe`, and return each team's checked numbers in the order of the rules."""
    given = {f"{team}.observation": observations.get(team) for team in TEAMS}
    extras: dict[str, list[Array]] = {team: [] for team in TEAMS}
    for rule, result in referee.call("observe", chosen, given):
        if not isinstance(result, Mapping | None) or not {*(result or {})} <= {*TEAMS}:
            raise referee.blame(
                rule, "observe", "it must return None, or a dict with the keys 'camera' or 'target'"
            )
        for team, values in (result or {}).items():
            array: Any = np.asarray(as_array(values))
            shape = len(chosen), referee.arrays.counts[TEAMS.index(team)]
            if array.ndim != 3 or array.shape[:2] != shape or array.dtype.kind not in "biuf":
                expected = f"numbers of shape ({shape[0]}, {shape[1]}, width)"
                raise referee.blame(rule, "observe", f"{team}s need {expected}, not {array.shape}")
            if not (abs(array.astype(float)) <= MOST_OBSERVED).all():
                raise referee.blame(rule, "observe", f"it gave {team}s NaN, or a number past ±1e9")
            extras[team].append(array)
    return extras


MOST_OBSERVED = 1e9


def observe_by_rules(
    referee: Referee, chosen: Array, observations: Mapping[str, Array | None]
) -> None:
    """Fill in the columns that follow the game's own in whole observations."""
    sizes = {team: observation_layout(team, referee.arrays.counts).size for team in TEAMS}
    own = {team: None if o is None else o[..., : sizes[team]] for team, o in observations.items()}
    for team, arrays in extra_observations(referee, chosen, own).items():
        if (whole := observations[team]) is None:
            continue
        width = sum(array.shape[2] for array in arrays)
        if sizes[team] + width != whole.shape[2]:
            cause = f"the rules now give {team}s {width} numbers, and not as many as at first"
            raise referee.blame(referee.having["observe"][-1][1], "observe", cause)
        if width:
            np.concatenate(arrays, axis=2, out=whole[..., sizes[team] :], casting="unsafe")
