"""The folder of a league. Reading one needs no torch."""

import os
from pathlib import Path
from typing import Annotated, Literal, get_args

import numpy as np
from pydantic import Field

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.checks import one_of
from mate_like.core.config import AnyCase, Count, Section
from mate_like.training import runs
from mate_like.training.api import File
from mate_like.training.leagues.payoffs import Array, mixtures
from mate_like.training.settings import Positive

STATE = "league.json"
Mixture = Literal["nash", "uniform", "latest"]


class LeagueSettings(Section):
    mixture: Annotated[Mixture, AnyCase] = "nash"
    rounds: Annotated[Count, Field(ge=1, le=200)] = 12
    seconds: Positive | None = None
    steps: Annotated[Count, Field(ge=1)] | None = None
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
    episodes: Annotated[Count, Field(ge=1, le=10**6)] = 100
    start: Annotated[tuple[str, ...], Field(min_length=1, max_length=32)] = ("random",)


class League:
    """What `league` has left in a folder.

    Args:
        folder: The folder.

    Attributes:
        teams: The two teams' names.
        members: For each team, the names of its population, oldest first.
        payoffs: What the second team's members, in columns, earn against the first's, in rows.
        exploitability: For each round, that of the mixtures which the round has answered.

    Raises:
        ConfigError: The folder holds no league.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / STATE).is_file():
            raise ConfigError(f"{folder} holds no league: it has no {STATE}.")
        self.state = runs.read_state(self.folder / STATE)
        self.teams: list[str] = self.state["game"]["teams"]
        self.members: dict[str, list[str]] = self.state["members"]
        self.payoffs: Array = np.array(self.state["payoffs"], float)
        self.exploitability: list[float] = self.state["exploitability"]

    def __repr__(self) -> str:
        return f"League({str(self.folder)!r})"

    def weights(self, mixture: str | None = None) -> dict[str, Array]:
        """Each team's weights: `"nash"`, `"uniform"` or `"latest"`, and by default the league's."""
        kind = one_of("mixture", mixture or self.state["league"]["mixture"], get_args(Mixture))
        return dict(zip(self.teams, mixtures(self.payoffs, kind), strict=True))

    def agent(self, team: str) -> mate.MixtureAgent:
        """This team's mixture."""
        mixture: mate.MixtureAgent = mate.load_agent(self.folder / f"{team}.agent")
        return mixture

    def save_mixture(self, team: str, path: File, mixture: str | None = None) -> None:
        """Write a team's mixture, by `weights(mixture)`, as one file for `load_agent`."""
        weights = self.weights(mixture)[one_of("team", team, self.teams)]
        game = self.state["game"]["name"]
        playing = [self.player(team, place) for place in np.flatnonzero(weights).tolist()]
        mate.save_mixture(path, playing, weights[weights > 0].tolist(), team, game)

    def player(self, team: str, place: int) -> str | Path:
        """A member's name, if it is built in, and otherwise its file."""
        name = self.members[team][place]
        return self.folder / name / team / runs.POLICY if name.startswith("round-") else name
