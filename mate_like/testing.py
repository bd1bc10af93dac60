"""The compliance suite of the `Simulator` contract."""

import contextlib
import copy
from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from mate_like.core.arrays import Array, Tree, joint_space, map_tree, take
from mate_like.core.errors import ConfigError, SimulatorError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.options import ConnectionOptions
from mate_like.rpc import wire
from mate_like.rpc.client import RemoteSimulator, describe_remote
from mate_like.rpc.options import RemoteOptions
from mate_like.rpc.specs import decode_game, encode_game

Named = dict[str, Array]
_WORLDS = 3


def check_simulator(
    simulator: type[Simulator] | str,
    config: Mapping[str, Any] | None = None,
    *,
    game_name: str = "",
    steps: int = 30,
    most_steps: int = 10_000,
    **options: Unpack[ConnectionOptions],
) -> list[str]:
    """Check that a simulator keeps the `Simulator` contract.

    Args:
        simulator: A `Simulator` class, or the address of a server.
        config: The scenario, as JSON data.
        game_name: Which of a server's games to check.
        steps: How many random steps a check plays.
        most_steps: Ended worlds are checked only if an episode ends within this many.
        options: For a server, the keys of `mate_like.options.ConnectionOptions`.

    Returns:
        The checks that were made.

    Raises:
        SimulatorError: At the first breach.
    """
    make: Callable[[int], Simulator]
    if isinstance(simulator, str):
        remote = RemoteOptions(**options)
        spec = describe_remote(simulator, game_name, dict(config or {}), remote)
        make = lambda worlds: RemoteSimulator(spec, worlds, None, simulator, remote)  # noqa: E731
    else:
        spec = simulator.describe(config or {})
        make = lambda worlds: simulator(spec, worlds)  # noqa: E731
        _require(
            encode_game(simulator.describe(spec.config)) == encode_game(spec),
            "its own config must describe the same game",
        )
    decode_game(encode_game(spec))
    made = []
    with contextlib.closing(make(_WORLDS)) as batch, contextlib.closing(make(1)) as single:
        suite = _Suite(spec, batch, single, steps, most_steps)
        for name, check in vars(_Suite).items():
            if name.startswith("check_") and check(suite) is not False:
                made.append(name.removeprefix("check_").replace("_", " "))
        batch.close()  # closing twice is allowed
    return made


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise SimulatorError(f"The simulator breaks its contract: {rule}.")


def _require_same(first: Named, second: Named, rule: str) -> None:
    for name in first.keys() & second.keys():
        _require(np.array_equal(first[name], second[name]), f"{rule}, but '{name}' differs")


class _Suite:
    def __init__(
        self, spec: GameSpec, batch: Simulator, single: Simulator, steps: int, most_steps: int
    ) -> None:
        self.spec, self.batch, self.single, self.most_steps = spec, batch, single, most_steps
        self.everything = frozenset([*spec.fields, *(f"{t.name}.observation" for t in spec.teams)])
        spaces = [copy.deepcopy(joint_space(team.action_space, team.size)) for team in spec.teams]
        for space in spaces:
            space.seed(0)
        stack = lambda *rows: np.stack(rows)  # noqa: E731
        self.actions = [
            [map_tree(stack, *(space.sample() for _ in range(_WORLDS))) for space in spaces]
            for _ in range(steps)
        ]
        self.history = self.play(batch, [1, 2, 3])

    def named(self, frame: Frame, rows: int, wanted: Wanted) -> Named:
        arrays = {}
        for slot in wire.selection(self.spec, wanted):
            try:
                (array,) = wire.frame_arrays([slot], frame)
            except (AttributeError, IndexError, KeyError, TypeError):
                array = None
            found = getattr(array, "shape", None), getattr(array, "dtype", None)
            expected = (rows, *slot.shape), slot.dtype
            _require(
                found == expected, f"'{slot.name}' must have shape and type {expected}, not {found}"
            )
            arrays[slot.name] = np.asarray(array)
        return arrays

    def reset(self, simulator: Simulator, worlds: Any, keys: list[int], wanted: Wanted) -> Named:
        episodes = Episodes(np.array(worlds), np.array(keys, np.uint64))
        return self.named(simulator.reset(episodes, wanted), len(keys), wanted)

    def step(self, simulator: Simulator, actions: list[Tree], wanted: Wanted) -> Named:
        own = [take(action, np.arange(_WORLDS)[-simulator.num_worlds :]) for action in actions]
        return self.named(simulator.step(own, wanted), simulator.num_worlds, wanted)

    def play(
        self, simulator: Simulator, keys: list[int], wanted: Wanted | None = None
    ) -> list[Named]:
        wanted = self.everything if wanted is None else wanted
        first = self.reset(simulator, range(len(keys)), keys, wanted)
        return [first, *(self.step(simulator, actions, wanted) for actions in self.actions)]

    def check_frames_are_new_arrays(self) -> None:
        for before, after in zip(self.history, self.history[1:], strict=False):
            for name in before:
                _require(
                    not np.shares_memory(before[name], after[name]),
                    f"each '{name}' must be a new array",
                )

    def check_values_are_in_their_spaces(self) -> None:
        slots = wire.frame_slots(self.spec)
        for name, array in (item for frame in self.history for item in frame.items()):
            _require(np.isfinite(array).all(), f"'{name}' must be finite")
            if (slot := slots[name]).attribute == "observation":
                space: Any = self.spec.teams[slot.team or 0].observation_space
                for key in slot.keys:
                    space = space[key]
                inside = all(space.contains(row) for world in array for row in world)
                _require(inside, f"'{name}' must lie in its space")

    def check_a_reset_earns_and_ends_nothing(self) -> None:
        for name, array in self.history[0].items():
            if name.rpartition(".")[2] in ("reward", "terminated", "truncated"):
                _require(not array.any(), f"'{name}' must be zero after a reset")

    def check_a_key_decides_its_episode(self) -> None:
        for again, first in zip(self.play(self.batch, [1, 2, 3]), self.history, strict=True):
            _require_same(again, first, "the same keys and actions must give the same episodes")

    def check_worlds_are_independent(self) -> None:
        for alone, among in zip(self.play(self.single, [3]), self.history, strict=True):
            _require_same(
                alone, take(among, slice(-1, None)), "a world must be the same alone and in a batch"
            )

    def check_what_is_wanted_changes_nothing(self) -> None:
        for bare, full in zip(
            self.play(self.batch, [1, 2, 3], frozenset()), self.history, strict=True
        ):
            _require_same(bare, full, "frames must not depend on what is wanted")

    def check_a_reset_of_some_worlds_spares_the_others(self) -> None:
        self.reset(self.batch, range(_WORLDS), [1, 8, 9], self.everything)
        rows = self.reset(self.batch, [2, 1], [3, 2], self.everything)
        _require_same(
            rows, take(self.history[0], [2, 1]), "a reset must return its worlds in order"
        )
        for actions, expected in zip(self.actions, self.history[1:], strict=True):
            _require_same(
                self.step(self.batch, actions, self.everything),
                expected,
                "a reset must change only its worlds",
            )

    def check_fields_can_be_read(self) -> bool:
        if self.spec.fields:
            last = self.play(self.batch, [1, 2, 3])[-1]
            lasting = frozenset(k for k, field in self.spec.fields.items() if not field.of_step)
            _require_same(
                self.batch.read(lasting),
                last,
                "a read must match the last frame",
            )
        return bool(self.spec.fields)

    def check_a_refused_state_changes_nothing(self) -> bool:
        if self.spec.state_space is None:
            return False
        self.reset(self.batch, range(_WORLDS), [1, 2, 3], self.everything)
        states = np.full((1, *self.spec.state_shape()), np.nan)
        with contextlib.suppress(ConfigError):
            self.batch.reset(
                Episodes(np.arange(1), np.zeros(1, np.uint64), {}, states), self.everything
            )
            _require(False, "a state of NaNs must raise ConfigError")
        _require_same(
            self.step(self.batch, self.actions[0], self.everything),
            self.history[1],
            "a refusal must change nothing",
        )
        return True

    def check_an_ended_world_holds_still(self) -> bool:
        self.reset(self.single, [0], [1], self.everything)
        for count in range(self.most_steps):
            last = self.step(self.single, self.actions[count % len(self.actions)], self.everything)
            if last["terminated"] | last["truncated"]:
                after = self.step(self.single, self.actions[0], self.everything)
                slots = wire.frame_slots(self.spec)
                held = {
                    n: a
                    for n, a in last.items()
                    if slots[n].attribute in ("observation", "terminated", "truncated")
                }
                rewards = {n: 0 * a for n, a in last.items() if slots[n].attribute == "reward"}
                _require_same(after, held | rewards, "an ended world must hold still and earn zero")
                return True
        return False

    def check_a_paused_world_sits_out_one_step(self) -> bool:
        self.reset(self.batch, range(_WORLDS), [1, 2, 3], self.everything)
        if not self.batch.can_pause:
            return False
        self.batch.pause(np.ones(_WORLDS, bool))
        paused = self.step(self.batch, self.actions[-1], self.everything)
        lasting = (name for name in paused if not getattr(self.spec.fields.get(name), "of_step", 0))
        before = {name: self.history[0][name] for name in lasting}
        _require_same(paused, before, "a paused world must hold still and earn zero")
        after = self.step(self.batch, self.actions[0], self.everything)
        _require_same(after, self.history[1], "a pause must last for one step")
        return True

    def check_pictures(self) -> bool:
        if self.spec.render_fps:
            picture = self.batch.render(_WORLDS - 1)
            _require(
                picture.dtype == np.uint8 and picture.shape[2:] == (3,),
                "a picture must be RGB bytes",
            )
        return bool(self.spec.render_fps)
