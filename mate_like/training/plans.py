"""From what the user has asked for to a run that is known to be possible."""

import contextlib
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
import joblib
import torch
from gymnasium.envs.registration import EnvSpec

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.checks import one_of
from mate_like.core.config import json_data, validate
from mate_like.core.errors import did_you_mean
from mate_like.options import Options
from mate_like.training import naming, recipes
from mate_like.training.learner import Learner
from mate_like.training.settings import Settings

ALGORITHMS = {
    name.lower(): f"{__package__}.algorithms.{name.lower()}:{name}"
    for name in ("IPPO", "MAPPO", "TarMAC", "I2C", "IQL", "QMIX", "MADDPG")
}
_SEATS = mate.SingleTeamMultiAgent, mate.SingleTeamSingleAgent
_DEFAULT_SECONDS = 60
_MAX_BYTES = 8 * 2**30  # of the observations in a rollout or a replay buffer


@dataclass(frozen=True)
class Plan:
    """A run, with nothing left to decide.

    Attributes:
        options: The user's own, for the factories. `seat` and `wrappers` complete them.
        game: Its name and scenario, and who else plays, as data.
    """

    kind: type[Learner]
    settings: Settings
    options: dict[str, Any]
    seat: dict[str, Any]
    wrappers: list[Any]
    game: dict[str, Any]

    def make_env(self) -> Any:
        """The worlds to train in. They get half of the threads, and the learner the others."""
        settings = self.settings
        options = {**self.options, **self.seat}
        if not self.game["endless"]:  # a Unity build has threads of its own
            options["threads"] = max(self.threads // 2, 1)
        options["wrappers"] = [*options.get("wrappers", ()), *self.wrappers]
        return mate.make_vec(settings.id, settings.num_envs, **options)

    @property
    def threads(self) -> int:
        """How many the run may keep busy."""
        return self.settings.threads or int(joblib.cpu_count())

    def as_data(self) -> dict[str, Any]:
        """Settings that make the same run again."""
        name = naming.name_of(self.kind)
        short_names = {path: short for short, path in ALGORITHMS.items()}
        algorithm = short_names.get(name, name) if name else {naming.NOT_DATA: self.kind.__name__}
        settings = self.settings.model_dump(mode="json")
        return {"algorithm": algorithm, **settings, **naming.as_data(self.options)}


def make_plan(asked: Mapping[str, Any]) -> Plan:
    """`asked` has the algorithm, its settings and the factories' options, side by side."""
    asked = naming.from_data(asked)
    algorithm = asked.pop("algorithm", None)
    kind = find_algorithm(algorithm or "ippo")
    given = {key: asked.pop(key) for key in list(asked) if key in _all_settings(kind)}
    shared = {key: value for key, value in given.items() if key in Settings.model_fields}
    first = validate(Settings, shared, "settings")
    _check_options(asked, kind, first.id)
    with _probe(first, asked) as (env, seat):
        if algorithm is None and first.messages and env.game.name != "tracking":
            kind = find_algorithm("tarmac")
        if foreign := [key for key in given if key not in kind.SETTINGS.model_fields]:
            raise ConfigError(f"{kind.__name__} has no setting '{foreign[0]}'.")
        (team,) = env.view.teams
        defaults = recipes.defaults_for(env, kind, first.hierarchical)
        if env.game.endless:  # each world is a program that has to be launched
            defaults |= {"num_envs": 1, "rollout": 64}
        if first.steps is None:
            defaults["seconds"] = _DEFAULT_SECONDS
        defaults["precision"] = _best_precision(_checked_device(first.device))
        settings = validate(kind.SETTINGS, {**defaults, **given, "team": team.name}, "settings")
        _check_size(settings, team)
        game = {
            "name": env.game.name,
            "scenario": json_data(env.game.config, "The scenario"),
            "teams": [str(each.name) for each in env.game.teams],
            "endless": env.game.endless,
            "seat": env.view.seat,
        }
        return Plan(kind, settings, asked, seat, recipes.wrappers_for(env, kind, settings), game)


def find_algorithm(algorithm: Any) -> type[Learner]:
    if isinstance(algorithm, str) and ":" in algorithm:
        algorithm = naming.find_class(algorithm)
    elif isinstance(algorithm, str):
        name = one_of("algorithm", algorithm.strip().lower(), ALGORITHMS)
        algorithm = pkgutil.resolve_name(ALGORITHMS[name])
    if not (isinstance(algorithm, type) and issubclass(algorithm, Learner)):
        raise ConfigError(f"An algorithm is a name or a subclass of Learner, not {algorithm!r}.")
    return algorithm


def _all_settings(kind: type[Learner]) -> set[str]:
    kinds = [kind, *map(find_algorithm, ALGORITHMS)]
    return {key for each in kinds for key in each.SETTINGS.model_fields}


def _check_options(options: Mapping[str, Any], kind: type[Learner], id: str) -> None:
    """A game refuses unknown keys too, but could not suggest one of the settings."""
    for key in ("autoreset_mode", "num_worlds", "render_mode", "stack"):
        if key in options:
            raise ConfigError(f"Training takes no {key}.")
    for key in options.keys() & {"out", "resume", "episodes", "options", "video", "settings"}:
        raise ConfigError(f"{key} is an argument of the command, and no setting.")
    known = [*kind.SETTINGS.model_fields, *Options.__annotations__, *naming.CHANNELS]
    spec = _registered(id)
    game = "" if spec is None or spec.id == "Remote-v0" else str(spec.kwargs.get("game"))
    if game.startswith(f"{mate.__name__}."):  # other games have keys that we do not know
        for key in options.keys() - {*known}:
            raise ConfigError(f"Unknown setting '{key}'. {did_you_mean(key, known)}")


@contextlib.contextmanager
def _probe(settings: Settings, options: Mapping[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    """One world in its seat, and the options that seat it. By default the first team is played."""
    spec = _registered(settings.id)
    seat: dict[str, Any] = {}
    if spec is None or "seat" not in spec.kwargs:
        seat["team"] = settings.team or _first_team(settings.id, options)
    if spec is not None and "seed" in spec.kwargs:  # its simulator takes one at launch
        seat["seed"] = (settings.seed * 2**10) % 2**31
    for kind, _ in map(naming.class_and_arguments, options.get("wrappers", ())):
        if isinstance(kind, type) and issubclass(kind, _SEATS):
            raise ConfigError("Training makes its own seat. Give team, opponent and teammate.")
    with mate.make(settings.id, num_worlds=1, **options, **seat) as top:
        env: Any = mate.Wrapper(top)  # it sees through other libraries' wrappers
        (team,) = env.view.teams
        if settings.team not in (None, team.name):
            raise ConfigError(f"{settings.id} seats the {team.name} team, not '{settings.team}'.")
        if not team.size:
            raise ConfigError(f"This scenario has no {team.name} to train.")
        yield env, seat


def _registered(id: str) -> EnvSpec | None:
    name = id.removeprefix(f"{mate.__name__}:")
    return gymnasium.registry.get(name) or gymnasium.registry.get(f"{name}-v0")


def _first_team(id: str, options: Mapping[str, Any]) -> str:
    plain = {k: v for k, v in options.items() if k not in ("opponent", "teammate", "wrappers")}
    with contextlib.closing(mate.make(id, **plain)) as env:
        return str(next(team.name for team in env.game.teams if team.size))


def _checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        raise ConfigError(f"Cannot train on the device '{name}': {cause}") from None
    return device


def _best_precision(device: torch.device) -> str:
    """Processors with instructions for bfloat16 multiply about four times as fast in it."""
    abilities = torch.cpu.get_capabilities()
    is_fast = abilities.get("avx512_bf16") or abilities.get("amx_bf16")
    return "bfloat16" if device.type == "cpu" and is_fast else "float32"


def _check_size(settings: Settings, team: Any) -> None:
    decisions = settings.num_envs * (settings.rollout + 1) * team.rows
    decisions = max(decisions, getattr(settings, "replay_size", 0))
    size = 4 * decisions * gymnasium.spaces.flatdim(team.observation_space)
    if size > _MAX_BYTES:
        raise ConfigError(
            f"{decisions:,} observations at a time would take {size / 2**30:,.0f} GiB, and the "
            f"limit is {_MAX_BYTES // 2**30}. Lower num_envs, rollout or replay_size."
        )
