"""Cameras choose targets, and a fixed rule aims at them."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.core.spec import Summary
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.aiming import aim
from mate_like.kernels.jit import kernel
from mate_like.kernels.threads import Splitter
from mate_like.stack.layer import Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Env
from mate_like.wrappers.frame_skip import FrameSkip
from mate_like.wrappers.tracking.base import TrackingWrapper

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
                share = target[at.TARGET_BLOCK - 1] * selections[world, own, index]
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
                seen = view[at.CAMERA_PRIVATE + at.TARGET_BLOCK * (index + 1) - 1] > 0
                in_view[world, own, index] = seen
                selected += selections[world, own, index]
                valid += selections[world, own, index] & seen
            invalid = selected - valid
            counts[0, world, own], counts[1, world, own] = selected, valid
            counts[2, world, own], counts[3, world, own] = invalid, invalid / max(selected, 1)


class HierarchicalCamera(FrameSkip, TrackingWrapper):
    """A camera's action selects targets, and it aims at the middle of those that it sees.

    With `multi_selection` the action is a bit for each target; otherwise it is one target or, last,
    none. `info["action_mask"]` says which choices are in view.
    """

    PER_WORLD = frozenset(["action_masks"])

    def __init__(self, env: Env, multi_selection: bool = True, frame_skip: int = 1) -> None:
        self.multi_selection = multi_selection
        self.record(multi_selection=multi_selection, frame_skip=frame_skip)
        super().__init__(env, frame_skip)

    def build(self, view: View) -> View:
        self.targets_in_game = targets = self.counts_for(view)[1]
        self.own = team = self.played(view, "camera")
        self.need_own_actions(view, team)
        self.plain = self.plain_source(view, team)
        self.rows = 1 if view.seat == "agent" else team.size
        width = at.CAMERA_PRIVATE + at.TARGET_BLOCK * targets
        self.views = np.zeros((self.core.num_worlds, self.rows, width), np.float32)
        self.splitters = [Splitter(self.core.simulator.threads) for _ in range(2)]
        space = (
            spaces.MultiDiscrete([2] * targets)
            if self.multi_selection
            else spaces.Discrete(targets + 1)
        )
        summaries: dict[str, Summary] = {**view.summaries, **dict.fromkeys(_COUNTS, "mean")}
        view = view.with_team(team, action_space=space, decoders=(), masked=True, native=False)
        return replace(
            view.noting(self.class_name(), {}),
            misleads_agents=self.class_name(),
            summaries=summaries,
            period=view.period * self.frame_skip,
        )

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted | self.plain.wanted)

    def restart(self, request: Restart) -> Frame:
        frame, views = self.inner.restart(request), self.views[request.worlds]
        self._note(frame, np.zeros((*views.shape[:2], self.targets_in_game), bool), views)
        self.views[request.worlds] = views
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        choices = actions[self.own.index][:, : self.rows]
        bits = (
            choices
            if self.multi_selection
            else choices[..., None] == np.arange(self.targets_in_game)
        )
        self.selections = np.array(bits, bool, order="C")
        return super().advance(actions)

    def substep(self, actions: list[Tree]) -> Frame:
        aimed = np.empty((*self.views.shape[:2], 2), np.float32)
        self.splitters[0].run(_aim_at_selection, len(aimed), (self.views, self.selections, aimed))
        actions[self.own.index] = self._for_team(aimed)
        frame = super().substep(actions)
        self._note(frame, self.selections, self.views)
        return frame

    def _note(self, frame: Frame, selections: Array, views: Array) -> None:
        seen, counts = np.empty(selections.shape, bool), np.empty((len(_COUNTS), *views.shape[:2]))
        arguments = self.plain.read(frame), selections, views, seen, counts
        self.splitters[1].run(_judge, len(views), arguments)
        info = frame.teams[self.own.index].info
        info.update(zip(_COUNTS, map(self._for_team, counts), strict=True))
        info["action_mask"] = self._for_team(self._mask(seen))

    def _mask(self, seen: Array) -> Array:
        mask = np.ones(
            (*seen.shape[:2], seen.shape[2] + (seen.shape[2] if self.multi_selection else 1)),
            np.int8,
        )
        mask[..., slice(1, None, 2) if self.multi_selection else slice(-1)] = seen
        return mask

    def _for_team(self, rows: Array) -> Array:
        return rows if self.rows == self.own.size else rows.repeat(self.own.size, axis=1)

    def action_masks(self) -> Array:
        """Which choices each camera of the seat has now."""
        masks = self._mask(
            self.views[..., at.CAMERA_PRIVATE + at.TARGET_BLOCK - 1 :: at.TARGET_BLOCK] > 0
        )
        masks = masks[:, 0] if self.view.seat == "agent" else masks
        return masks if self.core.batched else masks[0]
