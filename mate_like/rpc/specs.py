"""A `GameSpec` as a protobuf message, and back."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Space
from mate_like.core.errors import ConfigError
from mate_like.core.spec import Field, GameSpec, Parameter, Summary, TeamSpec
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc.protocol import DTYPES, MAX_MESSAGE_BYTES, ProtocolError

_MAX_CONFIG_CHARACTERS = 4 * 2**20
_TEAM_VALUES = "name", "size", "shared_reward", "individual_ends", "takes_turns"
_GAME_VALUES = "name", "shuffles_agents", "render_fps", "endless"


def encode_game(spec: GameSpec) -> pb.Game:
    teams = [
        pb.Team(
            **_values(team, _TEAM_VALUES),
            observation_space=_encode_space(team.observation_space),
            action_space=_encode_space(team.action_space),
            info=_encode_fields(team.info),
        )
        for team in spec.teams
    ]
    return pb.Game(
        **_values(spec, _GAME_VALUES),
        teams=teams,
        config=json.dumps(spec.config, sort_keys=True),
        info=_encode_fields(spec.info),
        fields=_encode_fields(spec.fields),
        parameters=_encode_parameters(spec, optional=False),
        optional_parameters=_encode_parameters(spec, optional=True),
        state_space=None if spec.state_space is None else _encode_space(spec.state_space),
    )


def decode_game(game: pb.Game) -> GameSpec:
    """Raises `ValueError` for anything that is not a well-formed game."""
    teams = tuple(
        TeamSpec(
            **_values(team, _TEAM_VALUES),
            observation_space=_decode_space(team.observation_space),
            action_space=_decode_space(team.action_space),
            info=_decode_fields(team.info),
        )
        for team in game.teams
    )
    names = {team.name for team in teams}
    if (
        not teams
        or len(names) < len(teams)
        or not all(re.fullmatch(r"\w+", name) for name in names)
    ):
        raise ProtocolError("teams need distinct names made of letters, digits and underscores")
    return GameSpec(
        **_values(game, _GAME_VALUES),
        teams=teams,
        config=decode_config(game.config),
        info=_decode_fields(game.info),
        fields=_decode_fields(game.fields),
        parameters={
            each.name: Parameter(each.default_value, each.low, each.high, optional)
            for optional, listed in [(False, game.parameters), (True, game.optional_parameters)]
            for each in listed
        },
        state_space=_decode_space(game.state_space) if game.HasField("state_space") else None,
    )


def decode_config(text: str) -> dict[str, Any]:
    if len(text) > _MAX_CONFIG_CHARACTERS:
        raise ProtocolError(
            f"the config is past the limit of {_MAX_CONFIG_CHARACTERS:,} characters"
        )
    try:
        config = json.loads(text or "{}")
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"the config is not JSON: {error}") from None
    if not isinstance(config, dict):
        raise ProtocolError("the config is not a JSON object")
    return config


def _values(source: object, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _encode_parameters(spec: GameSpec, optional: bool) -> list[pb.Parameter]:
    return [
        pb.Parameter(name=name, default_value=each.default, low=each.low, high=each.high)
        for name, each in spec.parameters.items()
        if each.optional == optional
    ]


def _encode_fields(fields: Mapping[str, Field]) -> list[pb.Field]:
    return [pb.Field(name=name, **vars(field)) for name, field in fields.items()]


def _decode_fields(fields: Iterable[Any]) -> dict[str, Field]:
    decoded = {}
    for field in fields:
        if field.summary not in ("", *get_args(Summary)):
            raise ProtocolError(f"unknown summary {field.summary[:40]!r}")
        decoded[field.name] = Field(*_array_type(field), field.summary or "last", field.of_step)
    return decoded


def _array_type(message: Any) -> tuple[tuple[int, ...], str]:
    shape = tuple(message.shape)
    if message.dtype not in DTYPES or len(shape) > 8 or math.prod(shape) > MAX_MESSAGE_BYTES:
        raise ProtocolError(f"no array can be of {message.dtype[:40]!r} and shape {shape[:9]}")
    return shape, message.dtype


def _encode_space(space: Space, key: str = "") -> pb.Space:
    low: Any
    high: Any
    if isinstance(space, spaces.Dict):
        entries = [_encode_space(entry, name) for name, entry in space.items()]
        return pb.Space(kind=pb.Space.DICT, entries=entries, key=key)
    if isinstance(space, spaces.Box):
        kind, low, high = pb.Space.BOX, space.low, space.high
    elif isinstance(space, spaces.Discrete):
        kind, low, high = pb.Space.DISCRETE, space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        kind, low, high = pb.Space.MULTI_DISCRETE, space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        kind, low, high = pb.Space.MULTI_BINARY, np.zeros(space.shape), np.ones(space.shape)
    else:
        raise ConfigError(f"The protocol cannot carry a {type(space).__name__} space.")
    low, high = (np.asarray(end, space.dtype).tobytes() for end in (low, high))
    return pb.Space(
        kind=kind, shape=space.shape, dtype=str(space.dtype), low=low, high=high, key=key
    )


def _decode_space(space: pb.Space) -> Space:
    if space.kind == pb.Space.DICT:
        return spaces.Dict([(entry.key, _decode_space(entry)) for entry in space.entries])
    shape, dtype = _array_type(space)
    low, high = (np.frombuffer(end, dtype).reshape(shape).copy() for end in (space.low, space.high))
    if not np.all(low <= high):
        raise ProtocolError("a space's low end is above its high end")
    if space.kind == pb.Space.BOX:
        return spaces.Box(low, high, shape, low.dtype.type)
    counts = np.asarray(high.astype(float) - low + 1)
    if low.dtype.kind in "iu" and np.all((counts < 2**53) & (high < 2**62)) and all(shape):
        if space.kind == pb.Space.DISCRETE and shape == ():
            return spaces.Discrete(int(counts), start=int(low))
        if space.kind == pb.Space.MULTI_DISCRETE and np.all(counts <= np.iinfo(dtype).max):
            return spaces.MultiDiscrete(counts.astype(dtype), low.dtype.type, start=low)
        if space.kind == pb.Space.MULTI_BINARY:
            return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    raise ProtocolError(f"no space is of kind {space.kind}, {dtype} and shape {shape}")
