"""The tracking game behind the `Simulator` contract."""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, RecordPool
from mate_like.core.classes import overrides
from mate_like.core.errors import ResetNeededError, RuleError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.envs.tracking import records
from mate_like.envs.tracking.custom.describing import declared, discovered
from mate_like.envs.tracking.custom.naming import make_rules
from mate_like.envs.tracking.custom.play import observe_by_rules, play_by_rules
from mate_like.envs.tracking.custom.referee import Referee
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.unlike import UnlikeEntities
from mate_like.envs.tracking.fields.table import METRICS, OWN_STATE, Snapshot, field_table
from mate_like.envs.tracking.observations.layout import (
    check_states,
    min_viewing_angles,
    observation_layout,
)
from mate_like.envs.tracking.rules.placing import begin_episodes
from mate_like.envs.tracking.rules.stepping import WHOLE_STEP, play
from mate_like.envs.tracking.scenarios.areas import area_table, fixed_discs
from mate_like.envs.tracking.scenarios.description import counts_of, describe
from mate_like.envs.tracking.scenarios.schema import Scenario, read_scenario
from mate_like.kernels.simd import LANES
from mate_like.kernels.threads import Splitter

_empty, _FLOAT32, _BOOL = np.empty, np.dtype(np.float32), np.dtype(bool)
_NOTHING = np.empty((0, 0, 0), np.float32)
_NO_STATES = np.empty((0, 0))


class TrackingSimulator(Simulator):
    """Cameras against targets, in any number of worlds.

    `rules` are the objects for the scenario's entries of that name. Without them, the entries
    are looked up: among `served_rules` if that is set, and never imported unless `trusts_client`.
    """

    can_pause = True
    served_rules: ClassVar[Sequence[type[Rule]] | None] = None

    @classmethod
    def describe(cls, config: Mapping[str, Any], rules: Sequence[Rule] | None = None) -> GameSpec:
        scenario = read_scenario(dict(config))
        rules = cls._all_rules(scenario, rules)
        game = describe(scenario)
        if not rules:
            return game
        game = declared(game, rules)
        if not any(
            overrides(rule, hook, Rule) for rule in rules for hook in ("observe", "after_step")
        ):
            return game
        trial = cls(describe(scenario), rules=[])
        trial.reset(Episodes(trial.everyone, np.zeros(1, np.uint64), {}, None), frozenset())
        referee = Referee([copy.deepcopy(rule) for rule in rules], trial)
        with contextlib.suppress(RuleError):
            referee.begin(trial.everyone, {}, None)
        return discovered(game, referee)

    @classmethod
    def _all_rules(cls, scenario: Scenario, rules: Sequence[Rule] | None) -> list[Rule]:
        if rules is None:
            rules = make_rules(scenario.rules or (), cls.served_rules, cls.trusts_client)
        return [UnlikeEntities(scenario.lists), *rules] if scenario.lists else list(rules)

    @classmethod
    def check(cls, spec: GameSpec, episodes: Episodes) -> None:
        if episodes.states is not None:
            check_states(episodes.states, counts_of(spec), cast(spaces.Box, spec.state_space))

    @classmethod
    def memory_bytes(cls, spec: GameSpec, num_worlds: int) -> int:
        cameras, targets, obstacles = counts_of(spec)
        columns = cameras + targets + obstacles + LANES
        entities = columns * (records.CAMERA.itemsize + 64)  # the largest record, place and block
        sights = 2 * (cameras + targets) * columns  # and a snapshot's copy
        entities += 24 * spec.state_shape()[0] * bool(spec.config.get("rules"))  # their memory
        return num_worlds * (records.WORLD.itemsize + records.SETTINGS.itemsize + entities + sights)

    def __init__(
        self,
        spec: GameSpec,
        num_worlds: int = 1,
        threads: int | None = None,
        rules: Sequence[Rule] | None = None,
    ) -> None:
        super().__init__(spec, num_worlds, threads)
        scenario = Scenario.model_validate(spec.config)
        self.counts = cameras, targets, obstacles = counts_of(spec)
        self.settings = _settings(scenario)
        self.num_obstacles = obstacles
        self.areas, self.fixed = area_table(scenario), fixed_discs(scenario)

        self.everyone = np.arange(num_worlds)
        self.worlds = np.zeros(num_worlds, records.WORLD)
        self.cameras = np.zeros((num_worlds, cameras), records.CAMERA)
        self.targets = np.zeros((num_worlds, targets), records.TARGET)
        self.obstacles = np.zeros((num_worlds, obstacles), records.OBSTACLE)
        self.spans = {
            "target": slice(targets),
            "camera": slice(targets, targets + cameras),
            "obstacle": slice(targets + cameras, sum(self.counts)),
        }
        columns = sum(self.counts) + LANES
        self.places = places = np.zeros((num_worlds, 4, columns))
        # Bytes are quicker to pass to a kernel than bools.
        self.sights = np.zeros((num_worlds, targets + cameras, columns), np.uint8)
        public_size = observation_layout("camera", self.counts).size - OWN_STATE["camera"]
        public = np.zeros((num_worlds, public_size), np.float32)
        self.entities = self.worlds, self.cameras, self.targets, self.obstacles
        self.for_reset: tuple[Array, ...] = *self.entities, places, public
        self.for_play = *self.entities[:3], places, self.sights, public
        self.split_play, self.split_begin = Splitter(threads), Splitter(threads, steady=False)
        self.splitters: dict[str, Splitter] = defaultdict(partial(Splitter, threads))  # by kernel
        self.plans: dict[Wanted, _Plan] = {}
        self.outcomes = RecordPool(records.OUTCOME)
        rules = self._all_rules(scenario, rules)
        self.referee = Referee(rules, self) if rules else None
        if self.referee is not None:
            self.referee.metrics = {k: np.zeros(num_worlds) for k in spec.info if k not in METRICS}

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        chosen, states = episodes.worlds, episodes.states
        self.check(self.spec, episodes)
        settings = self.settings.repeat(len(chosen))
        for name, values in episodes.parameters.items():
            if name in records.PARAMETERS:
                settings[name.replace(".", "_")] = values
        kept = None  # the memory of rules, at the end of a state
        if states is not None:
            size = records.state_offsets(self.counts)[-1]
            states, kept = np.ascontiguousarray(states[:, :size]), states[:, size:]
        if states is None:
            states = _NO_STATES
        elif self.counts[0]:
            randomised = "camera.min_viewing_angle" in episodes.parameters
            angles = settings["camera_min_viewing_angle"]
            angles[:] = min_viewing_angles(states, self.counts, angles, randomised)
        given = episodes.keys, settings, self.areas, self.fixed, states
        self.split_begin.run(begin_episodes, len(chosen), (chosen, *self.for_reset, *given))
        if self.referee is not None:
            self.referee.begin(chosen, episodes.parameters, kept)
        return self._play(chosen, _NOTHING, _NOTHING, wanted, is_new=True)

    def pause(self, worlds: Array) -> None:
        self.worlds["is_paused"] = worlds

    def step(self, actions: Sequence[Array], wanted: Wanted) -> Frame:
        return self._play(self.everyone, actions[0], actions[1], wanted)

    def read(self, wanted: Wanted) -> dict[str, Array]:
        return self._play(self.everyone, _NOTHING, _NOTHING, wanted).fields

    def _play(
        self, chosen: Array, turns: Array, moves: Array, wanted: Wanted, is_new: bool = False
    ) -> Frame:
        plan = self.plans.get(wanted) or self._plan(wanted)
        rows = len(chosen)
        shapes = plan.shapes if chosen is self.everyone else plan.shapes_for(rows)
        cameras = _empty(shapes[0], _FLOAT32) if shapes[0] else _NOTHING
        targets = _empty(shapes[1], _FLOAT32) if shapes[1] else _NOTHING
        outcomes, over = self.outcomes.take(rows), _empty(rows, _BOOL)
        if self.referee is None:
            arguments = (
                WHOLE_STEP,
                chosen,
                turns,
                moves,
                self.num_obstacles,
                plan.with_target_sights,
                outcomes,
                over,
                cameras,
                targets,
            )
            self.split_play.run(play, rows, arguments + self.for_play)
        else:
            self._play_by_rules(chosen, (turns, moves), (outcomes, over, cameras, targets), is_new)

        lost, won = outcomes["camera_reward"], outcomes["target_reward"]
        camera_info = {"raw_reward": lost, "normalized_raw_reward": outcomes["camera_normalized"]}
        target_info = {"raw_reward": won, "normalized_raw_reward": outcomes["target_normalized"]}
        teams = [
            TeamFrame(cameras if shapes[0] else None, lost, camera_info),
            TeamFrame(targets if shapes[1] else None, won, target_info),
        ]
        info = {
            "coverage_rate": outcomes["coverage_rate"],
            "real_coverage_rate": outcomes["real_coverage_rate"],
            "mean_transport_rate": outcomes["mean_transport_rate"],
            "num_delivered_cargoes": outcomes["num_delivered_cargoes"],
        }
        frame = Frame(teams, outcomes["terminated"], outcomes["truncated"], info, {}, over)
        if plan.getters:
            snapshot = Snapshot(self, chosen, frame)
            for name, get in plan.getters:
                frame.fields[name] = get(snapshot)
        if self.referee is not None:
            info.update({name: values[chosen] for name, values in self.referee.metrics.items()})
            for name in info.keys() - METRICS.keys():
                if self.spec.info[name].summary == "sum":  # a world that rests earns nothing
                    info[name] *= self.worlds["is_moving"][chosen]
            if "state" in frame.fields:
                frame.fields["state"] = self.referee.with_memories(frame.fields["state"], chosen)
        for team, name in plan.brief:
            frame.fields[name], teams[team].observation = teams[team].observation, None
        return frame

    def _play_by_rules(
        self, chosen: Array, actions: tuple[Array, Array], outputs: tuple[Array, ...], is_new: bool
    ) -> None:
        referee = self._fit_referee()
        turns, moves = (np.array(each, np.float32) for each in actions)  # rules may change them
        # Targets always look, since a later read could not do it without the rules.
        arguments = chosen, turns, moves, self.num_obstacles, 1, *outputs, *self.for_play

        def run(parts: int) -> None:
            self.splitters[f"play {parts}"].run(play, len(chosen), (parts, *arguments))

        play_by_rules(referee, run, chosen, (turns, moves), outputs[0], outputs[1], is_new)
        whole = {
            team: rows if len(rows) and rows.shape[2] > OWN_STATE[team] else None
            for team, rows in zip(("camera", "target"), outputs[2:], strict=True)
        }
        if referee.having["observe"] and any(rows is not None for rows in whole.values()):
            observe_by_rules(referee, chosen, whole)

    def _fit_referee(self) -> Referee:
        assert self.referee is not None
        if self.referee.fault is not None:
            raise ResetNeededError(f"The rule {self.referee.fault} has failed: reset all worlds.")
        return self.referee

    def _plan(self, wanted: Wanted) -> "_Plan":
        if len(self.plans) > 64:  # a client may ask for any number of different sets
            self.plans.clear()
        return self.plans.setdefault(wanted, _Plan(wanted, self.spec, self.num_worlds))

    def render(self, world: int) -> Array:
        from mate_like.envs.tracking.drawing import draw_world

        overlay = None
        if self.referee is not None:
            overlay = partial(self._fit_referee().call, "draw", np.array([world]), None)
        return draw_world(*(records[world] for records in self.entities), overlay=overlay)


class _Plan:
    """The work that a set of wanted names calls for."""

    def __init__(self, wanted: Wanted, spec: GameSpec, num_worlds: int) -> None:
        self.brief: list[tuple[int, str]] = []  # teams of which only the own state is wanted
        shapes: list[tuple[int, ...] | None] = []
        for index, team in enumerate(spec.teams):
            own_state = f"{team.name}.own_state"
            if f"{team.name}.observation" in wanted:
                shapes.append((team.size, *(team.observation_space.shape or ())))
            elif own_state in wanted:
                shapes.append(spec.fields[own_state].shape)
                self.brief.append((index, own_state))
            else:
                shapes.append(None)
        self.row_shapes = shapes
        self.shapes = self.shapes_for(num_worlds)
        table, done = field_table(counts_of(spec)), {name for _, name in self.brief}
        self.getters = [(name, table[name][1]) for name in sorted(wanted & table.keys() - done)]
        needs_sights = "target_", "target.observation", "camera.is_sensed"
        self.with_target_sights = int(any(name.startswith(needs_sights) for name in wanted))
        self.recipe = wanted, spec, num_worlds

    def __reduce__(self) -> tuple[object, ...]:
        return _Plan, self.recipe

    def shapes_for(self, rows: int) -> list[tuple[int, ...] | None]:
        return [shape and (rows, *shape) for shape in self.row_shapes]


def _settings(scenario: Scenario) -> Array:
    settings = np.zeros(1, records.SETTINGS)
    for name in records.PARAMETERS:
        settings[name.replace(".", "_")] = scenario.number(name)
    for name in Scenario.model_fields.keys() & set(settings.dtype.names or ()):
        settings[name] = getattr(scenario, name)
    settings["obstacle_radii"] = scenario.obstacle.radii
    settings["sparse"] = scenario.reward_type == "sparse"
    return settings
