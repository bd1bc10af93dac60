"""Policy-space response oracles: both teams keep training best responses to each other."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.config import AnyCase, Count, Section, validate
from mate_like.core.errors import import_extra
from mate_like.core.files import replacing
from mate_like.training import naming, runs
from mate_like.training.api import File, require_extra, train
from mate_like.training.payoffs import Array, exploitability, mixtures
from mate_like.training.settings import Positive

STATE = "league.json"
_DEFAULT_SECONDS = 1200
_BUDGET = "rounds", "seconds", "steps"


class _Settings(Section):
    mixture: Annotated[Literal["nash", "uniform", "latest"], AnyCase] = "nash"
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
        kind = validate(
            _Settings, {"mixture": mixture or self.state["league"]["mixture"]}, "League"
        )
        return dict(zip(self.teams, mixtures(self.payoffs, kind.mixture), strict=True))

    def agent(self, team: str) -> mate.MixtureAgent:
        """This team's mixture."""
        mixture: mate.MixtureAgent = mate.load_agent(self.folder / f"{team}.agent")
        return mixture

    def save_mixture(self, team: str, path: File, mixture: str | None = None) -> None:
        """Write a team's mixture, by `weights(mixture)`, as one file for `load_agent`."""
        weights = self.weights(mixture)[team]
        playing = [self.player(team, place) for place in np.flatnonzero(weights).tolist()]
        mate.save_mixture(
            path, playing, weights[weights > 0].tolist(), team, self.state["game"]["name"]
        )

    def player(self, team: str, place: int) -> str | Path:
        """A member's name, if it is built in, and otherwise its file."""
        name = self.members[team][place]
        return self.folder / name / team / runs.POLICY if name.startswith("round-") else name


def league(
    algorithm: str | type | None = None,
    id: str | None = None,
    *,
    mixture: str | None = None,
    rounds: int | None = None,
    seconds: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    episodes: int | None = None,
    start: Sequence[str] | None = None,
    out: File | None = None,
    resume: bool = False,
    settings: File | Mapping[str, Any] | None = None,
    progress: Callable[[float, Mapping[str, float]], None] | None = None,
    **options: Any,
) -> League:
    """Grow a population for each of two teams, by training best responses to the other's mixture.

    Args:
        algorithm: What trains the responses, as in `train`.
        id: A game of two teams, without a seat; `MATE-2v4-0-v0` by default.
        mixture: `"nash"` (the default), `"uniform"` (fictitious self-play) or `"latest"`
            (self-play).
        rounds: How many responses each team trains; 12 by default.
        seconds: The time for the whole league; 1,200 unless `steps` is given.
        steps: The game's steps for all responses together.
        seed: Decides the responses and the episodes of the payoff table; 0 by default.
        episodes: How many make one payoff; 100 by default.
        start: The built-in agents that both populations start with; by default `["random"]`.
        out: A folder that is empty or absent; by default a new one under `runs`.
        resume: Continue the league in `out`, perhaps to more `rounds`, `seconds` or `steps`.
        settings: A YAML or JSON file, or a mapping, with any of these keys. Arguments override it.
        progress: Is told the share that is done, the round, and the latest exploitability.
        options: Any others of `train`, for every response.

    Returns:
        The league, whose `agent(team)` is that team's mixture.

    Raises:
        ConfigError: A setting cannot work, or the folder is in use. Nothing was written.
        TrainingError: The loss of a response was not finite.
        MissingExtraError: The `train` extra is not installed.
    """
    require_extra()
    for module in ("scipy", "matplotlib"):
        import_extra(module, "train")
    from mate_like.training.stopping import locked

    named: dict[str, Any] = {
        "algorithm": algorithm,
        "id": id,
        "mixture": mixture,
        "rounds": rounds,
        "seed": seed,
    }
    named |= {"seconds": seconds, "steps": steps, "episodes": episodes, "start": start}
    asked = naming.gather(settings, named | options)
    given = {key: asked.pop(key) for key in list(asked) if key in _Settings.model_fields}
    if resume and out is None:
        raise ConfigError("To resume a league, give its folder as out.")
    if resume:
        folder = Path(str(out))
        state, asked = _resumed(League(folder), given, asked)
    else:
        folder = runs.new_folder(out, "league")
        asked = naming.from_data({"id": "MATE-2v4-0-v0", **asked})
        state = _begun(given, asked)
    with locked(folder):
        if not resume:
            runs.new_folder(folder, "")  # another process may have taken it meanwhile
        runs.write_json(folder / STATE, state)
        return _Rounds(folder, asked, progress).play()


def _begun(given: dict[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """The state before the first round. Both teams' settings are tried now."""
    from mate_like.training.plans import make_plan

    for key in asked.keys() & {"team", "opponent", "teammate", "warm_start"}:
        raise ConfigError(f"A league trains both teams against each other, so it takes no {key}.")
    budget = {} if "steps" in given else {"seconds": _DEFAULT_SECONDS}
    settings = validate(_Settings, budget | given, "settings")
    first = make_plan(asked)
    teams = first.game["teams"]
    if len(teams) != 2 or "team" not in first.seat or first.game["endless"]:
        raise ConfigError("A league needs an id without a seat, for a game of two teams.")
    for name in settings.start:
        if not name.isidentifier():
            raise ConfigError(f"start takes the names of built-in agents, not '{name}'.")
    with tempfile.TemporaryDirectory() as scratch:
        path, weights = Path(scratch, "start.agent"), [1] * len(settings.start)
        for team, other in teams, teams[::-1]:
            mate.save_mixture(path, settings.start, weights, team, first.game["name"])
            make_plan({**asked, "team": other, "opponent": path}).make_env().close()
    return {
        "league": settings.model_dump(mode="json"),
        "training": _as_data(asked),
        "options": list(first.options),
        "game": first.game,
        "members": {team: [name.lower() for name in settings.start] for team in teams},
        "payoffs": [],
        "exploitability": [],
        "spent": {"seconds": 0.0, "steps": 0},
    }


def _as_data(asked: Mapping[str, Any]) -> dict[str, Any]:
    named = {k: naming.name_of(v) or v if isinstance(v, type) else v for k, v in asked.items()}
    return naming.as_data(named)


def _resumed(
    before: League, given: dict[str, Any], asked: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    state = before.state
    now = validate(_Settings, naming.amended(state["league"], given), "settings").model_dump(
        mode="json"
    )
    asked = naming.from_data(state["training"] | asked)
    then = state["league"] | state["training"]
    for key, value in (now | _as_data(asked)).items():
        if key not in (*_BUDGET, "device", "threads") and value != then.get(key):
            raise ConfigError(f"{before.folder} has {key}={then.get(key)!r}, not {value!r}.")
    if now["rounds"] > then["rounds"] and all(now[k] == then[k] for k in ("seconds", "steps")):
        for key in ("seconds", "steps"):  # the new rounds are as long as the old
            now[key] = now[key] and type(now[key])(now[key] * now["rounds"] / then["rounds"])
    return state | {"league": now}, asked


class _Rounds:
    """Plays the rounds that are left. `league.json` changes only when one is complete."""

    def __init__(self, folder: Path, asked: dict[str, Any], progress: Any) -> None:
        self.folder, self.asked, self.progress = folder, asked, progress
        self.league = League(folder)
        self.settings = _Settings(**self.league.state["league"])
        self.spent = self.league.state["spent"]
        self.started = time.perf_counter() - self.spent["seconds"]
        self.overhead = 0.0  # the seconds of the last round that did not go into training

    def play(self) -> League:
        league = self.league
        self._complete_table()
        self._save()
        while (number := len(league.exploitability) + 1) <= self.settings.rounds:
            began, before = time.perf_counter(), league.weights()
            budget = self._budget(number)
            trained = [self._respond(team, number, budget) for team in league.teams]
            for team in league.teams:
                league.members[team].append(f"round-{number}")
            self._complete_table()
            league.exploitability.append(exploitability(league.payoffs, *before.values()))
            self.spent["steps"] += sum(run.status["steps"] for run in trained)
            training = sum(run.status["seconds"] for run in trained)
            self.overhead = max(time.perf_counter() - began - training, 0.0)
            self._save()
        return League(self.folder)

    def _budget(self, number: int) -> dict[str, float]:
        """For each of this round's responses, an even share of what is left."""
        left, budget = self.settings.rounds - number + 1, {}
        if self.settings.seconds:
            share = (self.settings.seconds - (time.perf_counter() - self.started)) / left
            least = self.settings.seconds / self.settings.rounds / 4
            budget["seconds"] = max(share - self.overhead, least) / 2
        if self.settings.steps:
            budget["steps"] = max((self.settings.steps - self.spent["steps"]) // (2 * left), 1)
        return budget

    def _respond(self, team: str, number: int, budget: dict[str, Any]) -> runs.Run:
        league, folder = self.league, self.folder / f"round-{number}" / team
        other = league.teams[1 - league.teams.index(team)]

        def report(share: float, _: object) -> None:
            done = number - 1 + (league.teams.index(team) + share) / 2
            latest = {"exploitability": league.exploitability[-1]} if number > 1 else {}
            if self.progress is not None:
                self.progress(done / self.settings.rounds, {"round": number, **latest})

        seed = np.random.default_rng([self.settings.seed, number, *team.encode()]).integers(2**62)
        opponent = folder.with_name(f"earlier-{other}.agent")
        if not opponent.exists():
            league.save_mixture(other, opponent)
        own = {"team": team, "seed": int(seed), "opponent": opponent}
        if number > 1:
            own["warm_start"] = self.folder / f"round-{number - 1}" / team
        is_begun = (folder / runs.SETTINGS).exists()
        if folder.exists() and not is_begun:  # it was killed before it had trained
            shutil.rmtree(folder)
        asked = self.asked | own | ({} if is_begun else budget)
        return train(settings=asked, out=folder, resume=is_begun, progress=report)

    def _complete_table(self) -> None:
        """Play the pairs that have not met yet, all on the same episodes."""
        league, (first, second) = self.league, self.league.teams
        table = np.full([len(league.members[team]) for team in league.teams], np.nan)
        for place, value in np.ndenumerate(league.payoffs):
            table[place] = value
        status = {**league.state, "game": {**league.state["game"], "teams": [first]}}
        match = runs.match_for({**self.asked, "team": first}, status, None, {})
        for row, column in np.argwhere(np.isnan(table)):
            agents = {first: league.player(first, row), second: league.player(second, column)}
            match |= {"agents": agents, "threads": self.asked.get("threads")}
            result = mate.evaluate(
                **match, episodes=self.settings.episodes, seed=self.settings.seed
            )
            table[row, column] = _payoff(result, first, second)
        league.payoffs = table

    def _save(self) -> None:
        from mate_like.training.plots import league_figure

        league, (first, second) = self.league, self.league.teams
        self.spent["seconds"] = time.perf_counter() - self.started
        runs.write_json(self.folder / STATE, league.state | {"payoffs": league.payoffs.tolist()})
        for team in league.teams:
            league.save_mixture(team, self.folder / f"{team}.agent")
        rows = [
            {f"{first} \\ {second}": name, **dict(zip(league.members[second], row, strict=True))}
            for name, row in zip(league.members[first], league.payoffs.tolist(), strict=True)
        ]
        runs.write_table(self.folder / "payoffs.csv", rows)
        by_round = enumerate(league.exploitability, 1)
        rounds = [{"round": number, "exploitability": value} for number, value in by_round]
        runs.write_table(self.folder / "exploitability.csv", rounds)
        with replacing(self.folder / "league.png") as draft:
            league_figure(league.members, league.payoffs, league.exploitability).savefig(draft)


def _payoff(result: mate.Evaluation, first: str, second: str) -> float:
    """The second team's normalised return if the game has one, and otherwise half of its lead."""
    if (name := f"normalized_{second}_return") in result.episodes:
        return float(result.mean(name))
    return float(result.mean(f"{second}_return") - result.mean(f"{first}_return")) / 2
