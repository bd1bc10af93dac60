"""Calls the hooks of rules on a simulator's arrays, and checks what they leave behind."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from mate_like.core.arrays import Array, as_array, read_only
from mate_like.core.classes import overrides
from mate_like.core.errors import ConfigError, MateError, RuleError
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import Entities, World
from mate_like.envs.tracking.observations.layout import observation_layout
from mate_like.envs.tracking.rules.amending import LIMITS, count_outside, follow_changes
from mate_like.kernels.threads import Splitter
from mate_like.stack.turn import Memory

KINDS = "camera", "target", "obstacle"
TEAMS = KINDS[:2]
HOOKS = (
    "reset",
    "restore",
    "before_move",
    "after_move",
    "after_look",
    "after_step",
    "observe",
    "draw",
)
_READ_ONLY = {
    "camera": ("sight_range",),
    "target": ("capacity", "weight", "goal", "empty_bits", "is_tracked", "is_colliding"),
    "obstacle": (),
}
_OF_LENS = frozenset(["orientation", "viewing_angle", "min_viewing_angle", "max_sight_range"])
_ONLY_LOOKING = "observe", "draw"


class Arrays(Protocol):
    """What a referee needs of its simulator."""

    counts: at.Counts
    num_worlds: int
    threads: int | None
    worlds: Array
    entities: tuple[Array, Array, Array, Array]
    for_reset: tuple[Array, ...]
    sights: Array
    spans: dict[str, slice]


class Referee:
    """Keeps the memory, parameters and metrics of a simulator's rules."""

    def __init__(self, rules: Sequence[Rule], arrays: Arrays) -> None:
        self.rules, self.arrays, worlds = rules, arrays, arrays.num_worlds
        self.having = {
            hook: [(place, rule) for place, rule in enumerate(rules) if overrides(rule, hook, Rule)]
            for hook in HOOKS
        }
        self.starting = [starting_memory(rule, arrays.counts) for rule in rules]
        self.memories = [
            {key: np.repeat(value[None], worlds, axis=0) for key, value in each.items()}
            for each in self.starting
        ]
        self.parameters = {
            name: np.full(worlds, float(parameter.default))
            for rule in rules
            for name, parameter in rule.parameters.items()
        }
        self.metrics: dict[str, Array] = {}
        self.accepts_new_metrics = False
        self.splitter = Splitter(arrays.threads)
        self.fault: str | None = None  # the rule that has left the worlds unfit to play on

    def begin(self, worlds: Array, parameters: Mapping[str, Array], kept: Array | None) -> None:
        """New episodes begin. `kept` has the memories of their states, if they start from any."""
        if len(worlds) == self.arrays.num_worlds:
            self.fault = None
        for rule in self.rules:
            for name, parameter in rule.parameters.items():
                self.parameters[name][worlds] = parameters.get(name, parameter.default)
        for values in self.metrics.values():
            values[worlds] = 0
        for starting, memory in zip(self.starting, self.memories, strict=True):
            for key, value in starting.items():
                if kept is not None:
                    own, kept = kept[:, : value.size], kept[:, value.size :]
                    value = own.reshape(len(worlds), *value.shape)
                memory[key][worlds] = value
        self.call("reset" if kept is None else "restore", worlds)

    def with_memories(self, states: Array, worlds: Array) -> Array:
        """The game's own states, followed by all that the rules remember."""
        arrays = (values[worlds] for memory in self.memories for values in memory.values())
        return np.hstack([states, *(each.reshape(len(worlds), each[0].size) for each in arrays)])

    def call(
        self, hook: str, worlds: Array, given: Mapping[str, Any] | None = None, *more: object
    ) -> list[tuple[Rule, Any]]:
        """Call each rule's hook for these worlds. `given` has arrays such as `"camera.action"`."""
        results = []
        for place, rule in self.having[hook] if len(worlds) else ():
            visit = _Visit(self, place, hook, worlds, given or {})
            try:
                results.append((rule, getattr(rule, hook)(visit.world, *more)))
                visit.finish()
            except BaseException as error:
                self.fault = type(rule).__name__
                if not isinstance(error, Exception):
                    raise
                cause = error if isinstance(error, MateError) else repr(error)
                raise self.blame(rule, hook, str(cause)) from error
            finally:
                del visit.world  # they refer to each other, which would keep large arrays alive
        return results

    def blame(self, rule: Rule, hook: str, cause: str) -> RuleError:
        self.fault = name = type(rule).__name__
        return RuleError(f"The rule {name} failed in {hook}: {cause.rstrip('.')}. Call reset().")


def starting_memory(rule: Rule, counts: at.Counts) -> dict[tuple[str, str], Array]:
    """One world's arrays, by kind and name."""
    shapes = {"world": (), **{kind: (count,) for kind, count in zip(KINDS, counts, strict=True)}}
    starting = {}
    for kind, entries in rule.memory.items():
        if kind not in shapes or not isinstance(entries, Mapping):
            raise ConfigError(
                f"{type(rule).__name__}.memory must map {', '.join(shapes)} to dicts of starting "
                f"values, such as {{'camera': {{'charge': 1.0}}}}; it has {kind!r}."
            )
        for name, value in entries.items():
            array = np.asarray(value)
            if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
                raise ConfigError(f"The memory {name!r} of {type(rule).__name__} must be numbers.")
            starting[kind, name] = np.broadcast_to(array, (*shapes[kind], *array.shape))
    return starting


@functools.cache
def _with_location(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    """Every entity's record starts with x and y."""
    return np.dtype({"names": ["xy"], "formats": [("f8", 2)], "itemsize": dtype.itemsize})


@functools.cache
def _names_in(kind: str, hook: str, given: tuple[str, ...], adds_actions: bool) -> list[str]:
    """What a kind of entity has in a hook."""
    names = ["count", *LIMITS[kind], *_READ_ONLY[kind]]
    names += [key.partition(".")[2] for key in given if key.startswith(kind)]
    if hook == "reset":
        names.append("area")
    elif kind in TEAMS and hook != "restore":
        names += [f"sees_{other}" for other in KINDS]
    if "action" in names and adds_actions:
        names.append("own_action")
    if "observation" in names:
        names.append("opponents")
    return names


class _Visit:
    """One call of one hook. Only what the rule asks for is fetched, checked and written back."""

    def __init__(
        self, referee: Referee, place: int, hook: str, worlds: Array, given: Mapping[str, Any]
    ) -> None:
        self.referee, self.arrays, self.worlds, self.given = referee, referee.arrays, worlds, given
        self.rows: Any = slice(None) if len(worlds) == self.arrays.num_worlds else worlds
        self.hook, self.may_write = hook, hook not in _ONLY_LOOKING
        self.memory = referee.memories[place]
        self.rule, self.earlier_rules = referee.rules[place], referee.rules[:place]
        self.lent: dict[tuple[str, str], tuple[Array, Array]] = {}  # a whole array, and its rows
        self.used: set[str] = set()  # of `given`
        records = self.arrays.worlds
        role = "rule", place, hook
        self.world = world = World(
            records["sight_key"][self.rows], records["step"][self.rows], role
        )
        world.cameras, world.targets, world.obstacles = (self._entities(k, hook) for k in KINDS)
        world.memory = {kind: Memory() for kind, _ in self.memory}
        for (kind, name), values in self.memory.items():
            dict.__setitem__(world.memory[kind], name, self._shown(values[self.rows]))
        world.parameters = {
            k: read_only(v[self.rows].view()) for k, v in referee.parameters.items()
        }
        if "terminated" in given:
            world.terminated = given["terminated"].copy()

    def _shown(self, rows: Array) -> Array:
        return rows if self.may_write else read_only(rows.view())

    def _entities(self, kind: str, hook: str) -> Entities:
        names = _names_in(kind, hook, tuple(self.given), kind in self.rule.actions)
        return Entities(kind, names, self._fetch)

    def _fetch(self, kind: str, name: str) -> Any:
        if f"{kind}.{name}" in self.given:
            return self._use(f"{kind}.{name}")
        if name.startswith("sees_"):
            return self._sights(kind, name.removeprefix("sees_"), self.hook == "after_look")
        if name == "count":
            return self.arrays.counts[KINDS.index(kind)]
        if name in ("area", "own_action", "opponents"):
            return getattr(self, f"_{name}")(kind)
        return self._field(kind, name)

    def _field(self, kind: str, name: str) -> Array:
        if (kind, name) not in self.lent:
            records = self.arrays.entities[1 + KINDS.index(kind)]
            is_place = name == "location"
            whole = records.view(_with_location(records.dtype))["xy"] if is_place else records[name]
            if name not in LIMITS[kind] or not self.may_write:
                return read_only(whole[self.rows])  # type: ignore[no-any-return]
            self.lent[kind, name] = whole, whole[self.rows]
        return self.lent[kind, name][1]

    def _area(self, kind: str) -> Array:
        cameras, _, obstacles = self.arrays.counts
        first = {"camera": 0, "obstacle": cameras, "target": cameras + obstacles}[kind]
        return self._field(kind, "area") - first

    def _sights(self, kind: str, other: str, may_write: bool) -> Array:
        spans, key = self.arrays.spans, (kind, f"sees_{other}")
        whole = self.arrays.sights.view(bool)[:, spans[kind], spans[other]]
        if not may_write:
            return read_only(whole[self.rows])  # type: ignore[no-any-return]
        return self.lent.setdefault(key, (whole, whole[self.rows]))[1]

    def _use(self, key: str) -> Any:
        self.used.add(key)
        return self.given[key]

    def _own_action(self, kind: str) -> Array:
        start = 2 + sum(len(rule.actions.get(kind, ())) for rule in self.earlier_rules)
        return self._use(f"{kind}.action")[..., start : start + len(self.rule.actions[kind])]  # type: ignore[no-any-return]

    def _opponents(self, kind: str) -> Array | None:
        observations = self._use(f"{kind}.observation")
        if observations is None:
            return None
        slices = observation_layout(kind, self.arrays.counts).slices
        blocks, width = (
            observations[..., slices["opponent_states_with_mask"]],
            slices["opponent_mask"].step,
        )
        return blocks.reshape(*blocks.shape[:2], blocks.shape[2] // width, width)  # type: ignore[no-any-return]

    def finish(self) -> None:
        """Check all that the rule may have changed, and let the game follow."""
        for key in self.used:
            if (values := self.given[key]) is not None:
                _check_finite(key.replace(".", "s."), values)
        if not self.may_write:
            return
        for (kind, name), values in self.memory.items():
            rows = self.world.memory[kind][name]
            _check_finite(f"memory[{kind!r}][{name!r}]", rows)
            values[self.rows] = rows
        for (kind, name), (whole, rows) in self.lent.items():
            if name in LIMITS[kind]:
                _check_limits(f"{kind}s.{name}", rows, *LIMITS[kind][name])
            if self.rows is self.worlds:
                whole[self.rows] = rows
        if "terminated" in self.given:  # no rule takes back an end
            self.given["terminated"][...] |= np.asarray(self.world.terminated, bool)
        elif hasattr(self.world, "terminated"):
            raise ConfigError("only after_step can set world.terminated")
        self._keep_metrics()
        self._follow()

    def _keep_metrics(self) -> None:
        kept = self.referee.metrics
        for name, values in self.world.metrics.items():
            if "terminated" not in self.given:
                raise ConfigError("only after_step can add metrics")
            numbers = np.asarray(as_array(values), float)
            if numbers.shape not in ((), (len(self.worlds),)):
                raise ConfigError(f"the metric {name!r} must be one number for each world")
            _check_finite(f"metrics[{name!r}]", numbers)
            if name not in kept and not self.referee.accepts_new_metrics:
                raise ConfigError(
                    f"set the metric {name!r} on every step, or name it in `summaries`"
                )
            kept.setdefault(name, np.zeros(self.arrays.num_worlds))[self.rows] = numbers

    def _follow(self) -> None:
        names = {name for _, name in self.lent}
        of_obstacles = any(kind == "obstacle" for kind, _ in self.lent)
        changes = bool(names & _OF_LENS), of_obstacles or bool(names & {"location", "radius"})
        if any(changes):
            arguments = self.worlds, *changes, of_obstacles, *self.arrays.for_reset
            self.referee.splitter.run(follow_changes, len(self.worlds), arguments)


def _check_finite(what: str, values: Array) -> None:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ConfigError(f"world.{what} holds NaN or infinity")


def _check_limits(what: str, values: Array, low: float, high: float) -> None:
    columns = [values] if values.ndim == 2 else [values[..., at.X], values[..., at.Y]]
    if any(count_outside(column, float(low), float(high)) for column in columns):
        value = values[~((values >= low) & (values <= high))][0]
        inside = ", inside the terrain" if values.ndim > 2 else ""
        raise ConfigError(
            f"world.{what} holds {value}, and must be from {low:g} to {high:g}{inside}"
        )
