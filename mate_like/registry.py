"""The ids that Gymnasium and PettingZoo know. Nothing heavy is imported until one is made."""

from typing import Any

import gymnasium
import pettingzoo

from mate_like.envs.tracking.scenarios.presets import PRESETS
from mate_like.games import GAMES


def register(
    id: str, game: str | type, seat: str | None = None, plain: bool = True, **options: Any
) -> None:
    """Give a game an id that our factories, Gymnasium's and PettingZoo's know.

    Args:
        id: The new id, such as `MyGame-v0`.
        game: A `Simulator` or `GameEnv` class, or its name as `module:Class`.
        seat: A function that wraps the environment, as `module:function`.
        plain: Whether the seat has one reward and one pair of flags.
        options: The id's defaults.
    """
    gymnasium.register(
        id,
        entry_point="mate_like.building:build_env",
        vector_entry_point="mate_like.building:build_vector_env",
        kwargs={"game": game, **({"seat": seat} if seat else {}), **options},
        order_enforce=False,  # our environments say so themselves
        disable_env_checker=seat is None or not plain,  # it warns about arrays of rewards
    )
    for kind in ("parallel", "aec"):
        pettingzoo.register(kind, id, f"mate_like.factories:{kind}_env", kwargs={"id": id})


def register_built_in() -> None:
    tracking = GAMES["tracking"]
    register("MultiAgentTracking-v0", tracking)
    register("MATE-v0", tracking)
    for preset in PRESETS:
        register(f"{preset}-v0", tracking, preset=preset)
    register("Remote-v0", "mate_like.envs.game:GameEnv")
    racetrack, seats = GAMES["racetrack"], "mate_like.wrappers.racetrack.ready"
    register("Racetrack-v0", racetrack, f"{seats}:one_racer")
    register(
        "Racetrack-MultiRacer-v0",
        racetrack,
        f"{seats}:all_racers",
        plain=False,
        defaults={"num_racers": 2},
    )
    register("Unity-v0", "mate_like.unity.env:UnityEnv", seed=0, use="gymnasium")
    ready = "mate_like.wrappers.tracking.ready"
    register("MATE-MultiCamera-v0", tracking, f"{ready}:multi_camera")
    register("MATE-MultiTarget-v0", tracking, f"{ready}:multi_target")
    register("MATE-SingleCamera-v0", tracking, f"{ready}:single_camera")
    register("MATE-SingleTarget-v0", tracking, f"{ready}:single_target")
