"""`mate.league`."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.config import validate
from mate_like.core.errors import import_extra
from mate_like.training import naming, runs
from mate_like.training.api import File, require_extra
from mate_like.training.leagues.folder import STATE, League, LeagueSettings
from mate_like.training.leagues.rounds import Rounds

_DEFAULT_SECONDS = 1200
_MAY_CHANGE = "rounds", "seconds", "steps", "device", "threads"  # when a league is resumed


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

    named: dict[str, Any] = {"algorithm": algorithm, "id": id, "mixture": mixture, "start": start}
    named |= {"rounds": rounds, "seconds": seconds, "steps": steps}
    named |= {"episodes": episodes, "seed": seed}
    asked = naming.gather(settings, named | options)
    given = {key: asked.pop(key) for key in list(asked) if key in LeagueSettings.model_fields}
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
        return Rounds(folder, asked, progress).play()


def _begun(given: dict[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """The state before the first round. Both teams' settings are tried now."""
    from mate_like.training.plans import make_plan

    for key in asked.keys() & {"team", "opponent", "teammate", "warm_start"}:
        raise ConfigError(f"A league trains both teams against each other, so it takes no {key}.")
    budget = {} if "steps" in given else {"seconds": _DEFAULT_SECONDS}
    settings = validate(LeagueSettings, budget | given, "settings")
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
    name = naming.name_of(asked.get("algorithm"))
    return naming.as_data({**asked, "algorithm": name} if name else asked)


def _resumed(
    before: League, given: dict[str, Any], asked: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    from mate_like.training.plans import make_plan

    state = before.state
    settings = validate(LeagueSettings, naming.amended(state["league"], given), "settings")
    now = settings.model_dump(mode="json")
    asked = naming.from_data(state["training"] | asked)
    then = state["league"] | state["training"]
    for key, value in (now | _as_data(asked)).items():
        if key not in _MAY_CHANGE and value != then.get(key):
            raise ConfigError(f"{before.folder} has {key}={then.get(key)!r}, not {value!r}.")
    if make_plan(asked).game != state["game"]:
        raise ConfigError(f"The scenario of {before.folder} has changed since the league began.")
    is_same_budget = all(now[key] == then[key] for key in naming.BUDGET)
    if settings.rounds <= len(before.exploitability) and not is_same_budget:
        raise ConfigError(f"{before.folder} has played all of its rounds. Give more rounds too.")
    if settings.rounds > then["rounds"] and is_same_budget:
        for key, kind in ("seconds", float), ("steps", int):  # new rounds are as long as the old
            if now[key] is not None:
                now[key] = kind(now[key] * now["rounds"] / then["rounds"])
    return state | {"league": now}, asked
