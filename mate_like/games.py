"""The games by name. Each is imported when it is first used."""

import pkgutil
from typing import Any

GAMES = {
    "tracking": "mate_like.envs.tracking.env:MultiAgentTracking",
    "racetrack": "mate_like.envs.racetrack.env:RacetrackEnv",
}


def game_class(name: str) -> Any:
    """A game's environment class; for a game that is not built in, the one that all share."""
    return pkgutil.resolve_name(GAMES.get(name, "mate_like.stack.env:MultiTeamEnv"))
