"""The optional fields of a frame: their types, and how each is computed."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.spec import Field
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.fields import of_agents
from mate_like.envs.tracking.fields.coverage import (
    scratch_for,
    write_soft_coverage,
    write_soft_scores,
)
from mate_like.envs.tracking.records import Counts, state_offsets
from mate_like.envs.tracking.rules.state import write_states
from mate_like.kernels.threads import Splitter

METRICS = {
    "coverage_rate": Field(summary="mean"),
    "real_coverage_rate": Field(summary="mean"),
    "mean_transport_rate": Field(),
    "num_delivered_cargoes": Field(dtype="int64"),
}
OWN_STATE = {"camera": at.HEADER + at.CAMERA_PRIVATE, "target": at.HEADER + at.TARGET_PRIVATE}

Getter = Callable[["Snapshot"], Array]


class Worlds(Protocol):
    """The arrays of a simulator that fields are computed from."""

    counts: Counts
    everyone: Array
    entities: tuple[Array, Array, Array, Array]
    targets: Array
    places: Array
    sights: Array
    spans: dict[str, slice]
    splitters: dict[str, Splitter]


class Snapshot:
    """The chosen worlds as they are now. What several fields share is computed once."""

    def __init__(self, simulator: Worlds, chosen: Array, frame: Frame) -> None:
        self.simulator, self.chosen, self.frame = simulator, chosen, frame
        self.rows: slice | Array = slice(None) if chosen is simulator.everyone else chosen
        self.num_cameras, self.num_targets, _ = simulator.counts

    def computed(
        self, kernel: Callable[..., None], inputs: tuple[Array, ...], dtype: DTypeLike, *shape: int
    ) -> Array:
        result = np.empty((len(self.chosen), *shape), dtype)
        splitter = self.simulator.splitters[kernel.__name__]
        splitter.run(kernel, len(result), (self.chosen, *inputs, result))
        return result

    def column(self, records: str, name: str, dtype: DTypeLike | None = None) -> Array:
        return np.array(getattr(self.simulator, records)[name][self.rows], dtype)

    @cached_property
    def sights(self) -> Array:
        return np.array(self.simulator.sights[self.rows]).view(bool)

    def mask(self, viewer: str, kind: str) -> Array:
        return self.sights[:, self.simulator.spans[viewer], self.simulator.spans[kind]]

    @cached_property
    def camera(self) -> Array:
        inputs = (self.simulator.sights,)
        return self.computed(
            of_agents.write_camera_figures, inputs, of_agents.CAMERA_FIGURES, self.num_cameras
        )

    @cached_property
    def target(self) -> Array:
        inputs = (self.simulator.targets,)
        return self.computed(
            of_agents.write_target_figures, inputs, of_agents.TARGET_FIGURES, self.num_targets
        )

    @cached_property
    def soft_coverage(self) -> Array:
        scratch = scratch_for(len(self.chosen), self.simulator.counts[2])
        inputs = *self.simulator.entities, self.simulator.sights, *scratch
        return self.computed(write_soft_coverage, inputs, float, self.num_cameras, self.num_targets)

    def soft_score(self, team: str) -> Array:
        inputs = self.soft_coverage, self.mask("camera", "target")
        if team == "target":
            inputs = inputs[0].swapaxes(1, 2), inputs[1].swapaxes(1, 2)
        return self.computed(write_soft_scores, inputs, float, inputs[0].shape[1])

    def sensed(self) -> Array:
        views = self.mask("target", "camera")
        return np.logical_or.reduce(np.ascontiguousarray(views.swapaxes(0, 1)))  # type: ignore[no-any-return]


def field_table(counts: Counts) -> dict[str, tuple[Field, Getter]]:
    number = dict(zip(("camera", "target", "obstacle"), counts, strict=True))
    cameras, targets, size = (counts[0],), (counts[1],), state_offsets(counts)[-1]
    table: dict[str, tuple[Field, Getter]] = {
        "state": (
            Field((size,)),
            lambda s: s.computed(write_states, s.simulator.entities, float, size),
        ),
        "episode_step": (Field(dtype="int64"), lambda s: s.column("worlds", "step")),
        "awaiting_cargo_counts": (
            Field((at.NUM_WAREHOUSES,), "int64"),
            lambda s: s.computed(
                of_agents.write_awaiting, s.simulator.entities[::2], np.int64, at.NUM_WAREHOUSES
            ),
        ),
        "soft_coverage": (Field(cameras + targets), lambda s: s.soft_coverage),
        "camera.soft_coverage_score": (Field(cameras), lambda s: s.soft_score("camera")),
        "target.soft_coverage_score": (Field(targets), lambda s: s.soft_score("target")),
        "camera.is_sensed": (Field(cameras, "bool"), Snapshot.sensed),
    }

    def add(name: str, field: Field, getter: Callable[..., Array], *arguments: object) -> None:
        table[name] = field, lambda snapshot: getter(snapshot, *arguments)

    for name, field in METRICS.items():
        add(name, field, lambda s, metric: s.frame.info[metric].copy(), name)
    for index, (team, kind) in enumerate(
        [("camera", of_agents.CAMERA_FIGURES), ("target", of_agents.TARGET_FIGURES)]
    ):
        agents = (number[team],)
        add(
            f"{team}.own_state",
            Field((*agents, OWN_STATE[team]), "float32"),
            _own_state,
            index,
            team,
        )
        add(f"{team}.location", Field((*agents, 2)), _location, team)
        for other, count in number.items():
            mask = Field((*agents, count), "bool")
            add(f"{team}_{other}_view_mask", mask, Snapshot.mask, team, other)
        for name in kind.names or ():
            field = Field(agents + kind[name].shape, kind[name].base.name)
            add(f"{team}.{name}", field, lambda s, who, what: getattr(s, who)[what], team, name)
    for name in ("individual_done", "is_colliding", "is_tracked", "lost_bounty"):
        add(f"target.{name}", Field(targets, "bool"), Snapshot.column, "targets", name)
    add(
        "target.step_size", Field(targets, "float32"), Snapshot.column, "targets", "step_size", "f4"
    )
    return table


def _own_state(snapshot: Snapshot, index: int, team: str) -> Array:
    return np.array(snapshot.frame.teams[index].observation[..., : OWN_STATE[team]])


def _location(snapshot: Snapshot, team: str) -> Array:
    places = snapshot.simulator.places[snapshot.rows, :2, snapshot.simulator.spans[team]]
    return np.array(places).swapaxes(1, 2)
