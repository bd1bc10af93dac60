"""Cameras choose targets, and a fixed rule aims at them."""

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, zeros
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.aiming import aim
from mate_like.envs.tracking.observations.recall import SEEN
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.kernels.jit import kernel
from mate_like.stack.action_wrapper import ActionWrapper
from mate_like.stack.layer import Env
from mate_like.stack.team_wrapper import PLAIN, Station
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView, View
from mate_like.wrappers.frame_skip import repeat

_COUNTS = (
    "num_selected_targets",
    "num_valid_selected_targets",
    "num_invalid_selected_targets",
    "invalid_target_selection_rate",
)


@kernel
def _aim_at_selection(
    start: int, stop: int, views: Array, selections: Array, actions: Array
) -> None:
    for world in range(start, stop):
        for own in range(views.shape[1]):
            camera, action = views[world, own], actions[world, own]
            x = y = count = 0.0
            for index in range(selections.shape[2]):
                target = camera[at.CAMERA_PRIVATE + at.TARGET_BLOCK * index :]
                share = (
                    np.float32(target[at.TARGET_BLOCK - 1] > SEEN) * selections[world, own, index]
                )
                x, y, count = x + share * target[at.X], y + share * target[at.Y], count + share
            if count:
                aim(camera, x / count - camera[at.X], y / count - camera[at.Y], action)
            else:
                action[0], action[1] = -camera[at.ROTATION_STEP], -camera[at.ZOOMING_STEP]


@kernel
def _judge(
    start: int,
    stop: int,
    observations: Array,
    selections: Array,
    views: Array,
    in_view: Array,
    counts: Array,
) -> None:
    """Keep what aiming needs of each observation, note what is in view, and count selections."""
    num_targets = selections.shape[2]
    for world in range(start, stop):
        for own in range(views.shape[1]):
            view, source = views[world, own], observations[world, own, at.HEADER :]
            for place in range(len(view)):
                view[place] = source[place]
            selected = valid = 0
            for index in range(num_targets):
                seen = view[at.CAMERA_PRIVATE + at.TARGET_BLOCK * (index + 1) - 1] > SEEN
                in_view[world, own, index] = seen
                selected += selections[world, own, index]
                valid += selections[world, own, index] & seen
            invalid = selected - valid
            counts[0, world, own], counts[1, world, own] = selected, valid
            counts[2, world, own], counts[3, world, own] = invalid, invalid / max(selected, 1)


class HierarchicalCamera(ActionWrapper):
    """A camera's action selects targets, and it aims at the middle of those that it sees.

    `info["action_mask"]` says which choices are in view.

    Args:
        env: The environment to wrap.
        multi_selection: True for a bit for each target; False for one target or, last, none.
        frame_skip: For how many steps a selection holds. The camera aims anew on each.
    """

    GAME, TEAM = "tracking", "camera"
    PER_WORLD = frozenset(["action_masks"])
    summaries = dict.fromkeys(_COUNTS, "mean")
    reads, reaches_scripted = PLAIN, False
    whole_batch, checked, gives_own_actions, reads_info = True, True, True, False

    def __init__(self, env: Env, multi_selection: bool = True, frame_skip: int = 1) -> None:
        super().__init__(env)
        self.multi_selection = multi_selection
        self.frame_skip = whole_number("frame_skip", frame_skip, 1)

    def prepare(self, team: TeamView) -> None:
        self.choices = targets = counts_of(self.core.game)[1]
        view = np.zeros(at.CAMERA_PRIVATE + at.TARGET_BLOCK * targets, np.float32)
        self.memory = {"view": view, "selection": np.zeros(targets, bool)}

    def space(self, space: Space) -> Space:
        if self.multi_selection:
            return spaces.MultiDiscrete([2] * self.choices)
        return spaces.Discrete(self.choices + 1)

    def show(self, view: View, station: Station) -> View:
        view = super().show(view, station).skipping(self.frame_skip, self)
        return view.with_team(self.played(view, "camera"), masked=True)

    def advance(self, actions: list[Tree]) -> Frame:
        return repeat(self, super().advance, actions, self.frame_skip)

    def action(self, turn: Turn, actions: Array) -> Array:
        selection = turn.memory["selection"]
        chosen = actions if self.multi_selection else actions[..., None] == np.arange(self.choices)
        if turn.resting is not None and np.count_nonzero(turn.resting):
            chosen = np.where(turn.resting[:, None, None], selection, chosen)
        selection[...] = chosen
        aimed: Array = zeros(
            turn.team.action_space, *selection.shape[:2]
        )  # rules may add to an action
        turn.split(_aim_at_selection, turn.memory["view"], selection, aimed)
        return aimed

    def observe(self, turn: Turn) -> None:
        selection, views = turn.memory["selection"], turn.memory["view"]
        seen, counts = np.empty(selection.shape, bool), np.empty((len(_COUNTS), *views.shape[:2]))
        turn.split(_judge, turn.observations, selection, views, seen, counts)
        turn.info.update(zip(_COUNTS, counts, strict=True), action_mask=self._mask(seen))

    def _mask(self, seen: Array) -> Array:
        if self.multi_selection:  # leaving a target out is always allowed
            mask = np.ones((*seen.shape[:2], 2 * self.choices), np.int8)
            mask[..., 1::2] = seen
        else:
            mask = np.ones((*seen.shape[:2], self.choices + 1), np.int8)
            mask[..., :-1] = seen
        return mask

    def action_masks(self) -> Array:
        """Which choices each camera of the seat has now."""
        views = self.stations[0].store.memory["view"]
        flags = views[..., at.CAMERA_PRIVATE + at.TARGET_BLOCK - 1 :: at.TARGET_BLOCK]
        masks = self._mask(flags > SEEN)
        masks = masks[:, 0] if self.view.seat == "agent" else masks
        return masks if self.core.batched else masks[0]


class DiscreteMultiSelection(ActionWrapper):
    """Above `HierarchicalCamera`, one number stands for a whole selection, for DQN and its kin.

    The first target is the highest bit. `info["action_mask"]` allows the selections that are
    wholly in view.

    Args:
        env: A `HierarchicalCamera` with `multi_selection`, and at most 16 targets.
        team: Only the cameras can select.
    """

    GAME, TEAM = "tracking", "camera"
    PER_WORLD = frozenset(["action_masks"])
    reads, reaches_scripted = None, False
    whole_batch, checked = True, True

    def prepare(self, team: TeamView) -> None:
        targets = counts_of(self.core.game)[1]
        if team.action_space != spaces.MultiDiscrete([2] * targets) or not team.masked:
            raise ConfigError("DiscreteMultiSelection needs HierarchicalCamera's multi_selection.")
        if targets > 16:
            raise ConfigError(f"{targets} targets have too many selections; the limit is 16.")
        self.bits = np.arange(2**targets)[:, None] >> np.arange(targets)[::-1] & 1
        self.memory = {"mask": np.zeros(2**targets, np.int8)}

    def space(self, space: Space) -> Space:
        return spaces.Discrete(len(self.bits))

    def action(self, turn: Turn, actions: Array) -> Array:
        return self.bits.take(actions, axis=0)

    def observe(self, turn: Turn) -> None:
        hidden = 1 - turn.info["action_mask"][..., 1::2]
        turn.memory["mask"] = hidden @ self.bits.T == 0
        turn.info["action_mask"] = turn.memory["mask"]

    def action_masks(self) -> Array:
        """Which choices each camera of the seat has now."""
        masks = self.stations[0].store.memory["mask"].copy()
        masks = masks[:, 0] if self.view.seat == "agent" else masks
        return masks if self.core.batched else masks[0]
